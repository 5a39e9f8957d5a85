"""The one request: it checks itself, and each way in takes it and spells it in its own manner."""

import ast
import re
from pathlib import Path

import pytest

import zoo
from commands import refusal
from fakes import scripted
from zoo.serving import refusals
from zoo.serving.protocols.schemas import TextRequest
from zoo.translation.options import TranslateOptions


@pytest.mark.parametrize(
    ("keywords", "flags", "spellings"),
    [
        ({"n_best": 0}, ["--n-best", 0], ["`n_best`", "--n-best", "'n_best'"]),
        (
            {"search_options": {"size": 0}},
            ["--search.size", 0],
            ['`search_options["size"]`', "--search.size", "'size'"],
        ),
        ({"markup": "tex"}, ["--markup", "tex"], ["`markup`", "--markup", "'markup'"]),
    ],
)
def test_a_bad_value_is_refused_without_a_model_in_the_words_of_each_way_in(keywords, flags, spellings):
    with pytest.raises(zoo.ZooError) as raised:
        TranslateOptions(**keywords)
    messages = str(raised.value), refusal("run", "--model", "./none", *flags, "a"), refusals.explained(raised.value)[1]
    assert [[spelling in message for spelling in spellings] for message in messages] == [
        [True, False, False],
        [False, True, False],
        [False, False, True],
    ]


def test_a_users_text_that_looks_like_a_flag_is_quoted_as_it_is():
    with pytest.raises(zoo.ZooError) as raised:
        scripted(str)[0].translate(["dog"], to="--fast")
    assert "'--fast'" in refusals.explained(raised.value)[1]


def test_ignored_tags_keep_their_text_in_python_too():
    translator, _ = scripted(lambda text: text.replace("dog", "Hund"))
    translations = translator.translate(["a dog <x>dog</x> <y>dog</y>"], markup="xml", ignore_tags=["x"])
    assert translations == ["a Hund <x>dog</x> <y>Hund</y>"]


@pytest.mark.parametrize("field", [{"glossary": "/etc/terms.csv"}, {"patterns": ["(a+)+$"]}, {"max_length": 4096}])
def test_a_request_cannot_name_a_file_or_set_what_is_the_servers_own(field):
    TextRequest.model_validate({"text": "dog", "ignore_tags": ["x"]})
    with pytest.raises(ValueError, match=next(iter(field))):
        TextRequest.model_validate({"text": "dog", **field})


def test_no_error_below_the_ways_in_spells_a_flag():
    """A whole command in backticks is advice for anyone, and the server's own flags are for whoever starts it."""
    root, spelled = Path(zoo.__file__).parents[1], []
    for path in [*root.glob("zoo/**/*.py"), *root.glob("plugins/**/*.py")]:
        if not {"cli", "serving"} & {*path.relative_to(root).parts}:
            raised = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Raise))
            texts = (re.sub("`zoo [^`]*`|torchrun's \\S+", "", ast.unparse(node)) for node in raised)
            spelled += [(path.name, text) for text in texts if re.search(r"[ '\"]--[a-z]", text)]
    assert spelled == []
