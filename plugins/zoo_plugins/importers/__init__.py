"""The built-in importers, each named after the `model_type` that it reads, or the program whose folders it claims."""

from collections.abc import Iterator

from zoo.plugin import Spec, hook

_FAMILIES = {  # Each one's function, and its summary.
    "t5": ("t5:convert", "T5, T5 1.1, Flan-T5 and MADLAD-400, such as google-t5/t5-small."),
    "mt5": ("t5:convert", "mT5, such as google/mt5-small. It translates once it is fine-tuned."),
    "marian": ("marian:convert", "The OPUS-MT models, such as Helsinki-NLP/opus-mt-ko-en."),
    "m2m_100": ("fairseq:m2m_100", "M2M100 and NLLB, such as facebook/nllb-200-distilled-600M."),
    "mbart": ("fairseq:mbart", "mBART-25 and mBART-50, such as facebook/mbart-large-50-many-to-many-mmt."),
    "bart": ("fairseq:bart", "BART, such as facebook/bart-base. It translates once it is fine-tuned."),
    "llama": ("llama:convert", "Llama and its kin, such as HuggingFaceTB/SmolLM2-135M-Instruct."),
    "mistral": ("llama:convert", "Mistral, such as mistralai/Mistral-7B-Instruct-v0.3."),
    "qwen2": ("llama:convert", "Qwen2 and Qwen2.5, such as Qwen/Qwen2.5-0.5B-Instruct."),
    "qwen3": ("llama:convert", "Qwen3, such as Qwen/Qwen3-0.6B."),
    "other": ("other:convert", "Any other model that writes text, such as Gemma: pip install 'nmt-zoo[transformers]'"),
}


@hook
def zoo_importers() -> Iterator[Spec]:
    for name, (function, summary) in _FAMILIES.items():
        yield Spec(name=name, summary=summary, implementation=f"{__name__}.{function}")
    yield Spec(
        name="firefox",
        summary="Firefox's translation models: a folder with model.*.bin and vocab.*.spm.",
        implementation=f"{__name__}.firefox:convert",
        claims=("model*.bin", "model*.bin.gz"),
    )
