"""The OPUS-MT models on Hugging Face (Tiedemann and Thottingal 2020): those with English, and between large languages.

Two that would seem to fit are left out. `opus-mt-en-jap` learned from the Bible alone, and the vocabulary that was
published with `opus-mt-tc-big-en-ko` does not fit its weights.
"""

from collections.abc import Iterator

from zoo.catalog import Offer

_INTO_ENGLISH = (
    "af ar az bem bg bi bn ca ceb chk crs cs cy da de ee efi eo es et eu fi fj fr ga gaa gil gl gv ha hi hil ho ht hu "
    "hy id ig ilo is it ja ka kab kg kj kl ko lg ln loz lu lua lun luo lus lv mfe mg mh mk ml mos mr mt ng niu nl nso "
    "ny om pa pag pap pis pl pon rn ru rw sg sk sm sn sq srn ss st sv th ti tiv tl tn to tpi tr ts tum tvl uk umb ur "
    "ve vi wa wal war xh yap yo zh"
)
_TARGETS = {
    "en": "af ar az bem bg bi ca ceb chk crs cs cy da de ee efi el eo es et eu fi fj fr ga gaa gil gl gv ha he hi hil "
    "ho ht hu hy id ig ilo is it kg kj lg ln loz lu lua lun luo lus mfe mg mh mk ml mos mr mt ng niu nl nso ny om pag "
    "pap pis pon rn ro ru rw sg sk sm sn sq ss st sv sw ti tiv tl tn to tpi ts tvl ty uk umb ur vi xh zh",
    "ar": "de el es fr he it pl ru tr",
    "cs": "de fi fr sv uk",
    "da": "de es fi fr ru",
    "de": "ar bg ca cs da el es et fi fr he hr hu it lt nl pl uk vi",
    "es": "ar bg ca cs da de el et eu fi fr gl he hr id it lt nl pl ro ru sl uk vi",
    "fi": "bg cs de el es et fr he hr hu it lv nl ro ru sk sl sv tr uk",
    "fr": "ar bg ca de el es he hr hu id pl ro ru sk sl sv uk vi",
    "he": "ar de es fi fr it ru sv uk",
    "it": "ar bg ca de es fr lt sv uk vi",
    "ja": "ar bg da de es fi fr he hu it nl pl pt ru sv tr vi",
    "ko": "de es fi fr hu ru sv",
    "nl": "ca es fi fr sv uk",
    "pl": "ar de es fr lt sv uk",
    "pt": "ca gl uk",
    "ru": "ar bg da es et fi fr he lt lv sl sv uk vi",
    "sv": "bg cs el es et fi fr he hr hu lv nl ro ru sk sl uk",
    "tr": "ar az es fr lt sv uk",
    "uk": "bg ca cs de es fi fr he hu it nl pl pt ru sl sv tr",
    "vi": "de es fr it ru",
    "zh": "bg de fi he it nl sv uk vi",
}
_VARIANTS = {"zh": ["zh-Hans", "zh-Hant"]}


def offers(online: bool) -> Iterator[Offer]:
    """A model for each pair, and the two of the Romance languages for those that have none of their own."""
    pairs = [(source, "en") for source in _INTO_ENGLISH.split()]
    pairs += [(source, target) for source, targets in _TARGETS.items() for target in targets.split()]
    for source, target in pairs:
        yield _offer(f"{source}-{target}", _VARIANTS.get(source, [source]), _VARIANTS.get(target, [target]))
    yield _offer("ROMANCE-en", ["pt", "ro"], ["en"])
    yield _offer("en-ROMANCE", ["en"], ["pt"])


def _offer(key: str, sources: list[str], targets: list[str]) -> Offer:
    name = f"Helsinki-NLP/opus-mt-{key}"
    licence = "CC-BY-4.0 or Apache-2.0"  # Each model's card says which.
    return Offer(name=name, sources=sources, targets=targets, size=300_000_000, licence=licence, rank=20)
