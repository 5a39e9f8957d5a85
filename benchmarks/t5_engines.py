"""t5-small under each engine, as a function from English lines to German ones."""

from functools import cached_property

import pytest
import torch
from huggingface_hub import snapshot_download
from sentencepiece import SentencePieceProcessor

import zoo

MODEL, PREFIX, BEAMS = "google-t5/t5-small", "translate English to German: ", 4
_FILES = ["config.json", "generation_config.json", "model.safetensors", "spiece.model", "tokenizer*.json"]
_TRANSFORMERS_BATCH = 32


class Engines:
    """The engines that run t5-small. `engines(name, precision)` gives one's translate function, loaded and warm."""

    def __init__(self, scratch):
        self._scratch, self._loaded = scratch, {}

    def __call__(self, engine, precision):
        if (engine, precision) not in self._loaded:
            self._loaded[engine, precision] = translate = getattr(self, engine)(precision)
            translate(["A dog."])
        return self._loaded[engine, precision]

    def zoo(self, precision):
        translator = zoo.load(self._download, device="cpu", precision=precision)
        return lambda lines, **options: translator.translate(lines, to="de", search_options={"size": BEAMS, **options})

    def ctranslate2(self, precision):
        ctranslate2, cores = pytest.importorskip("ctranslate2"), torch.get_num_threads()
        pieces = SentencePieceProcessor(f"{self._download}/spiece.model")
        translator = ctranslate2.Translator(
            self._converted, compute_type=precision, inter_threads=cores, intra_threads=1
        )
        torch.set_num_threads(cores)  # The two may share one OpenMP, whose setting CTranslate2 has just changed.

        def translate(lines, batch=1):
            sources = [[*source, "</s>"] for source in pieces.encode([PREFIX + line for line in lines], out_type=str)]
            limit = _limit(max(map(len, sources)))
            results = translator.translate_batch(
                sources, max_batch_size=batch, beam_size=BEAMS, max_decoding_length=limit
            )
            return [pieces.decode_pieces(result.hypotheses[0]) for result in results]

        return translate

    def transformers(self, precision):
        transformers = pytest.importorskip("transformers")
        tokenizer = transformers.AutoTokenizer.from_pretrained(self._download)
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(self._download, dtype=precision)

        @torch.inference_mode()
        def translate(lines):
            texts, found = [PREFIX + line for line in lines], {}
            order = sorted(range(len(texts)), key=[len(ids) for ids in tokenizer(texts).input_ids].__getitem__)
            for start in range(0, len(order), _TRANSFORMERS_BATCH):
                batch = order[start : start + _TRANSFORMERS_BATCH]
                inputs = tokenizer([texts[index] for index in batch], padding=True, return_tensors="pt")
                limit = _limit(inputs.input_ids.shape[1])
                tokens = model.generate(**inputs, num_beams=BEAMS, early_stopping=True, max_new_tokens=limit)
                found.update(zip(batch, tokenizer.batch_decode(tokens, skip_special_tokens=True), strict=True))
            return [found[index] for index in range(len(texts))]

        return translate

    @cached_property
    def _download(self):
        try:
            return snapshot_download(MODEL, allow_patterns=_FILES)
        except OSError as error:
            pytest.skip(f"needs {MODEL}, and downloading it failed ({type(error).__name__})")

    @cached_property
    def _converted(self):
        pytest.importorskip("transformers")
        converter = pytest.importorskip("ctranslate2.converters").TransformersConverter(self._download)
        return converter.convert(str(self._scratch / "ctranslate2"))


def _limit(longest):
    """The zoo's limit for the longest source, whose prefix has 5 tokens. The peers take no limit for each sentence."""
    return 2 * (longest - 5) + 10
