"""A few well-known models on Hugging Face, for `zoo list` to suggest. It imports no torch."""

from typing import NamedTuple


class Known(NamedTuple):
    name: str
    summary: str
    parameters: int
    licence: str


KNOWN = (
    Known("facebook/nllb-200-distilled-600M", "Among 200 languages, Korean too.", 615_000_000, "cc-by-nc-4.0"),
    Known("facebook/m2m100_418M", "Among 100 languages, Korean too.", 484_000_000, "mit"),
    Known("Helsinki-NLP/opus-mt-ko-en", "Korean to English. OPUS-MT has many such pairs.", 77_000_000, "apache-2.0"),
    Known("google/madlad400-3b-mt", "Into over 400 languages, Korean too.", 2_940_000_000, "apache-2.0"),
    Known("Qwen/Qwen3-1.7B", "A language model that follows a prompt, in Korean too.", 1_720_000_000, "apache-2.0"),
    Known("HuggingFaceTB/SmolLM2-135M-Instruct", "A very small one, for trying prompts.", 135_000_000, "apache-2.0"),
    Known("google-t5/t5-small", "English to German, French and Romanian.", 61_000_000, "apache-2.0"),
)


def spelled(licence: str) -> str:
    """A licence's identifier for people to read, who are told if it forbids commercial use."""
    return f"{licence} (non-commercial)" if "nc" in licence.lower().split("-") else licence


def counted(parameters: int) -> str:
    """A number of weights as models' names give it: 615M, or 2.9B."""
    return f"{parameters / 1e9:.1f}B" if parameters >= 1e9 else f"{parameters / 1e6:.3g}M"
