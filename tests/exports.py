"""Using an exported folder as its reader would: through the example in its README, which imports nothing of ours."""

import re
from contextlib import chdir
from functools import partial

import yaml

import tiny
import zoo

_SOURCES, _LONGEST = [source for source, _ in tiny.pairs(8, seed=3)], 6


def card(folder):
    """The README's header and its text."""
    _, header, text = (folder / "README.md").read_text(encoding="utf-8").split("---\n", 2)
    return yaml.safe_load(header), text


def example(folder):
    """The names that the README's example defines."""
    code, names = re.search("```python\n(.*?)```", card(folder)[1], re.S)[1], {}
    assert "zoo" not in code
    with chdir(folder):
        exec(code, names)
    return names


def greedy(folder, lines, longest=None):
    """The example's greedy translations, of at most `longest` tokens before the end."""
    names = example(folder)
    if longest and "model" in names:
        generate = names["model"].generate
        names["model"].generate = lambda **given: generate(**given | {"max_new_tokens": longest})
    elif longest:
        batch = partial(names["translator"].translate_batch, max_decoding_length=longest)
        names["translator"] = type("Limited", (), {"translate_batch": batch})
    return [" ".join(names["translate"](line, beam_size=1).split()) for line in lines]


def assert_same_text(model, folder, forced=0):
    """A model that has learned next to nothing and its export agree, but where the export alone writes only spaces."""
    ours = zoo.load(model).translate(_SOURCES, "greedy", from_="en", to="de", max_length=_LONGEST + 1)
    theirs = greedy(folder, _SOURCES, _LONGEST + forced)
    assert len(set(theirs) - {""}) > 1, ascii(theirs)
    assert theirs == [other and line for line, other in zip(ours, theirs, strict=True)], ascii((ours, theirs))
