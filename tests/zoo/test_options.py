"""A dataclass becomes flags: what users type is converted, and a mistake is named with its mend."""

import json
from dataclasses import asdict, dataclass, field, make_dataclass
from typing import Literal

import pytest

from zoo import ZooError, registry
from zoo.errors import as_flag
from zoo.options import build, describe, option


@dataclass(frozen=True, kw_only=True)
class Options:
    layer_count: int = option(2, "Layers.", least=1, most=8)
    rate: float = option(0.5, "A rate.", least=0)
    tied: bool = option(True, "A switch.")
    cell: Literal["lstm", "GRU"] = option("lstm", "A choice.")
    norm: Literal["none", "layer"] | None = option("layer", "A choice that is called none.")
    top_k: int | None = option(3, "A number or nothing.")
    label: str = option("", "Any text.")

    def __post_init__(self):
        if self.layer_count == 7:
            raise ValueError("seven layers are unlucky.")


def built(**given):
    return build(Options, given, owner="The thing", prefix="model.")


@pytest.mark.parametrize(
    ("name", "given", "value"),
    [
        ("layer_count", "8", 8),
        ("layer-count", " 1 ", 1),
        ("layer-count", 4, 4),
        ("rate", "1e-3", 0.001),
        ("rate", 1, 1.0),
        ("tied", "False", False),
        ("tied", "off", False),
        ("tied", "YES", True),
        ("tied", False, False),
        ("cell", "gru", "GRU"),
        ("norm", "none", "none"),
        ("top-k", "none", None),
        ("top-k", None, None),
        ("label", " None ", " None "),
    ],
)
def test_a_value_gets_the_type_of_its_option(name, given, value):
    found = getattr(built(**{name: given}), name.replace("-", "_"))
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"layer_cuont": 1}, "The thing has no option --model.layer-cuont. Did you mean 'layer-count'?"),
        ({"zzz": 1}, "The thing has no option --model.zzz. Choose from: cell, label, layer-count, norm, rate, tied,"),
        ({"cell": "lsmt"}, "--model.cell cannot be 'lsmt'. Did you mean 'lstm'?"),
        ({"layer_count": "2.5"}, "--model.layer-count takes a whole number, not '2.5'."),
        ({"layer_count": True}, "--model.layer-count takes a whole number, not 'True'."),
        ({"layer_count": None}, "--model.layer-count takes a whole number, not 'None'."),
        ({"layer_count": 0}, "--model.layer-count must be at least 1, not 0."),
        ({"layer_count": 9}, "--model.layer-count must be at most 8, not 9."),
        ({"layer_count": 7}, "The thing: seven layers are unlucky."),
        ({"rate": "0,5"}, "--model.rate takes a number, not '0,5'."),
        ({"rate": "nan"}, "--model.rate takes a number, not 'nan'."),
        ({"rate": "inf"}, "--model.rate takes a number, not 'inf'."),
        ({"tied": "maybe"}, "--model.tied takes true or false, not 'maybe'."),
        ({"label": None}, "--model.label takes text, not 'None'."),
    ],
)
def test_a_mistake_is_named(given, message):
    with pytest.raises(ZooError) as caught:
        built(**given)
    assert caught.value.spelled(as_flag).startswith(message)


@pytest.mark.parametrize("given", [{}, {"top_k": None, "tied": False, "rate": 1 / 3, "cell": "gru", "label": "한글"}])
def test_options_come_back_from_json_as_they_were(given):
    options = built(**given)
    assert built(**json.loads(json.dumps(asdict(options)))) == options


def test_none_is_kept_apart_from_a_choice_that_is_called_none():
    assert built(norm=None).norm is None


@pytest.mark.parametrize(
    ("hint", "declared"),
    [
        (int, field()),
        (int, field(default=1, init=False)),
        (list[int], field(default_factory=list)),
        (int | str, option(1, "")),
        (Literal[1, 2], option(1, "")),
        (None, option(None, "")),
        (int, option(None, "")),
        (int, option(0, "", least=1)),
        (str, option(b"bytes", "")),
        (Literal["a"], option("b", "")),
    ],
)
def test_a_field_that_cannot_be_a_flag_is_refused_by_name(hint, declared):
    with pytest.raises(TypeError, match="option 'odd'"):
        describe(make_dataclass("Odd", [("odd", hint, declared)]))


def test_every_built_in_option_has_help_and_every_preset_is_valid():
    built_in = [plugin for plugin in registry.plugins() if plugin.distribution == "nmt-zoo"]
    assert [plugin.error for plugin in built_in] == [None] * len(built_in)
    for plugin in built_in:
        assert all(each.help.endswith(".") for each in describe(plugin.spec.options)), plugin.name
        for preset in plugin.spec.presets.values():
            assert preset.items() <= asdict(plugin.options(preset)).items()
