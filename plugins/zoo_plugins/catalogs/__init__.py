"""The built-in catalogs, from which `--model auto` chooses."""

from collections.abc import Iterator

from zoo.plugin import Spec, hook

_CATALOGS = {
    "firefox": ("firefox:offers", "Mozilla's small models, into and out of English, such as firefox:ko-en."),
    "opus-mt": ("opus_mt:offers", "The University of Helsinki's models, such as Helsinki-NLP/opus-mt-ko-en."),
    "t5": ("multilingual:t5", "google-t5/t5-small, from English into German, French and Romanian."),
    "large": ("multilingual:large", "NLLB, M2M100, MADLAD-400 and translation LLMs. They are used only by name."),
    "shipped": ("shipped:offers", "The shipped Transformers, as a last resort for image captions."),
}


@hook
def zoo_catalogs() -> Iterator[Spec]:
    for name, (implementation, summary) in _CATALOGS.items():
        yield Spec(name=name, summary=summary, implementation=f"{__name__}.{implementation}")
