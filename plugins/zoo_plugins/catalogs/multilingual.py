"""Models of many languages on Hugging Face. All but T5 are too large, or too restricted, to be chosen unasked."""

from collections.abc import Iterator

from zoo.catalog import Offer

_NLLB = (
    "ace-Arab ace-Latn aeb af ak am ar ars ary arz as ast awa ay az ba bm ban be bem bn bho bjn-Arab bjn-Latn "
    "bo bs bug bg ca ceb cs ckb crh-Latn cy da de din dyu dz el en eo et eu ee fo fa fj fi fon fr fur gd ga gl gn gu "
    "ht ha he hi hr hu hy ig ilo id is it jv ja kab kac kam kn ks-Arab ks-Deva ka kr-Arab kr-Latn kk kea km ki rw ky "
    "kmb kg ko ku lo lv lij li ln lt lmo ltg lb lua lg luo lus mag mai ml mr min mk mg mt mni mn mos mi ms my nl nn "
    "nb ne nso nus ny oc om or pag pa pap pl pt fa-AF ps qu ro rn ru sg sa sat-Beng scn shn si sk sl sm sn sd so st "
    "es sq sc sr ss su sv sw szl ta tt te tg fil th ti tpi tn ts tk tum tr tzm-Tfng ug uk umb ur uz vec vi "
    "war wo xh yi yo yue zh-Hans zh-Hant zu"
)
_M2M100 = (
    "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi hr ht hu hy "
    "id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no oc or pa pl ps pt ro ru sd "
    "si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu"
)
_HY_MT = "ar bn bo cs de en es fa fr gu he hi id it ja kk km ko mn mr ms my nl pl pt ru ta te th tl tr ug uk ur vi zh"
_LARGE = (  # With their languages where a list is at hand, and about the gigabytes of their weights.
    ("facebook/nllb-200-distilled-600M", _NLLB, 2.5, "CC-BY-NC-4.0"),
    ("tencent/Hy-MT2-1.8B", _HY_MT, 4.0, "Apache-2.0"),
    ("google/madlad400-3b-mt", "", 11.8, "Apache-2.0"),
    ("google/translategemma-4b-it", "", 8.6, "Gemma Terms of Use"),
    ("facebook/m2m100_418M", _M2M100, 1.9, "MIT"),
)


def t5(online: bool) -> Iterator[Offer]:
    """The smallest T5, which learned three targets among its other tasks."""
    name, targets = "google-t5/t5-small", ["de", "fr", "ro"]
    yield Offer(name=name, sources=["en"], targets=targets, size=242_000_000, licence="Apache-2.0", rank=30)


def large(online: bool) -> Iterator[Offer]:
    """The models that an error suggests where no small one can be had."""
    for rank, (name, listed, gigabytes, licence) in enumerate(_LARGE, 40):
        codes = listed.split()
        yield Offer(name=name, sources=codes, targets=codes, size=round(gigabytes * 1e9), licence=licence, rank=rank)
