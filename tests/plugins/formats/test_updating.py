"""Updating a translated file by its units, which is one mechanism for every format of keyed messages."""

import json
import random

import pytest
import yaml

from documents import units, updated
from zoo import ZooError
from zoo.documents.document import Document


def test_a_unit_has_the_same_key_in_every_language():
    english = '{"a": {"dogs_one": "A dog", "dogs_other": "Dogs"}, "steps": ["Go", 2], "icon": "dog.png"}'
    source = Document.of("en.json", english.encode()).units()
    assert [(unit.key, unit.use) for unit in source] == [
        ("a.dogs_other", "translate"),
        ("steps[0]", "translate"),
        ("steps[1]", "copy"),
        ("icon", "copy"),
    ]
    assert units("ko.json", '{"a": {"dogs_other": "개"}}') == {"a.dogs_other": {"other": "개"}}
    assert [*units("ru.json", '{"a": {"dogs_one": "a", "dogs_few": "b", "dogs_many": "c"}}')] == ["a.dogs_other"]
    assert len(units("en.json", '{"a.b": "x", "a": {"b": "y"}}')) == 2


def test_only_the_units_asked_for_are_translated():
    document = Document.of("en.json", b'{"a": "Yes", "b_one": "{{count}} dog", "b_other": "{{count}} dogs"}')
    assert [passage.key for _, passage in document.only(["b_other"]).passages("ro")] == ["b_one", "b_few", "b_other"]


def test_a_missing_unit_goes_by_its_neighbour_in_the_targets_layout():
    source = '{"a": "A", "b": "B", "c": "C", "new": {"list": ["D"]}}'
    target = '{\n\t"c" : "c",\n\n\t"a" : "a"\n}\n'
    wanted = '{\n\t"c" : "c",\n\t"new" : {\n\t\t"list" : [\n\t\t\t"d"\n\t\t]\n\t},\n\n\t"a" : "a",\n\t"b" : "b"\n}\n'
    assert updated("de.json", source, target, write={"b": "b", "new.list[0]": "d"}) == wanted


def test_a_renamed_unit_stays_where_it_is_and_an_emptied_parent_goes():
    target = '{\n  "old": "Mine",\n  "p": {\n    "q": "x"\n  }\n}'
    assert updated("de.json", '{"new": "A"}', target, rename={"old": "new"}, remove=["p.q"]) == '{\n  "new": "Mine"\n}'


def test_a_new_file_has_the_sources_layout_and_only_what_is_written():
    assert updated("de.json", '{ "a": "A", "b": "B", "n": 1.0 }', None, write={"a": "a", "n": "1.0"}) == (
        '{ "a": "a", "n": 1.0 }'
    )


def test_a_text_in_the_way_of_a_mapping_is_not_overwritten():
    with pytest.raises(ZooError, match=r"Line 1 of de\.json has a text under 'a'"):
        updated("de.json", '{"a": {"b": "B"}}', '{"a": "Mine"}', write={"a.b": "b"})


def random_tree(chance, depth=0):
    def value():
        kind = chance.random()
        if kind < 0.55 or depth > 1:
            return chance.choice(["Yes", 'No: it\'s "so"', "Two\nlines", "# ü", "no"]) + chance.choice(["", " A", " B"])
        if kind < 0.7:
            return {form: f"Some {form}" for form in [*chance.sample(["one", "few"], chance.randrange(3)), "other"]}
        if kind < 0.85:
            return [chance.choice([f"Item {chance.random()}", {"k": "In", "j": "A list"}]) for _ in range(depth + 2)]
        return random_tree(chance, depth + 1)

    return {name: value() for name in chance.sample("abcde", chance.randint(1, 4))}


LAYOUTS = [
    ("de.json", json.loads, json.dumps),
    ("de.json", json.loads, lambda tree: json.dumps(tree, indent=3)),
    ("de.yml", lambda text: yaml.safe_load(text)["de"], lambda tree: yaml.safe_dump({"de": tree}, sort_keys=False)),
    ("de.yml", yaml.safe_load, lambda tree: yaml.safe_dump(tree, default_flow_style=None, indent=4, width=30)),
    ("de.yml", yaml.safe_load, lambda tree: yaml.safe_dump(tree, default_style="|")),
]


@pytest.mark.parametrize(("name", "load", "dump"), LAYOUTS)
def test_any_file_can_be_brought_to_any_other(name, load, dump):
    chance = random.Random(0)
    for _ in range(25):
        before, after = chance.choice([{}, *[random_tree(chance)] * 9]), random_tree(chance)
        old, new = units(name, dump(before)), units(name, dump(after))
        rename = {}
        for key, texts in new.items():
            twins = (other for other in old if old[other] == texts != old.get(key) and other not in rename)
            rename |= {twin: key for twin in list(twins)[:1] if new.get(twin) != texts}
        write = {key: texts for key, texts in new.items() if old.get(key) != texts and key not in rename.values()}
        remove = old.keys() - new.keys() - rename.keys()
        assert load(updated(name, dump(after), dump(before), write=write, remove=remove, rename=rename)) == after


@pytest.mark.parametrize(
    ("source", "fitting", "unfitting"),
    [
        ("Hi {{name}}", "{{ name }}, hallo", "Hallo {{Name}}"),
        ("%s of %d", "%2$d: %1$s", "%d: %s"),
        ("{n, plural, one {# in {place}} other {# in {place}}}", "{n}개, {place}", "{n, plural, other {#}}"),
        ('<a href="{url}">Go</a>, @you', '<a href="{url}">Los</a>', "<a>Los</a>"),
        ("Read <0>this</0>", "<0>Das</0> lesen", "Das lesen"),
    ],
)
def test_placeholders_are_equal_where_a_text_fits_its_source(source, fitting, unfitting):
    document = Document.of("a.json", json.dumps([source, fitting, unfitting]).encode())
    first, second, third = map(document.format.placeholders, document.units())
    assert first == second != third
