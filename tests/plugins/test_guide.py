"""docs/plugins.md and docs/contracts.md are true: the code runs, and the list of public names is the whole list."""

import ast
import importlib
import inspect
import json
import re
import shlex
from pathlib import Path

import zoo.blocks
import zoo_plugins
from commands import succeed
from distributions import install, run_tests, visible
from surface import public_names, stepper_members
from zoo.search import Stepper

DOCS = Path(__file__).parents[2] / "docs"
GUIDE, CONTRACTS = ((DOCS / name).read_text(encoding="utf-8") for name in ("plugins.md", "contracts.md"))
PUBLIC = public_names()


def test_the_guide_leads_from_an_empty_folder_to_a_translation(tmp_path, word_corpus, monkeypatch):
    project = tmp_path / "project"
    for name, code in re.findall(r"^`([\w/]+\.(?:py|toml))` [^\n]*\n\n```\w+\n(.*?)^```", GUIDE, re.M | re.S):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(code, encoding="utf-8")
    smaller = {"multi30k": word_corpus, "1000": "3", "192": "16"}
    commands = [
        [smaller.get(word, word) for word in shlex.split(line)] for line in re.findall(r"^zoo (.*)", GUIDE, re.M)
    ]

    monkeypatch.chdir(project)
    with visible(install(tmp_path / "site", project)):
        assert "skipped" not in run_tests(project)
        listing, _, beam, no_stutter = (succeed(*command).stdout for command in commands)
    assert "my-gru (from my-plugins)" in listing and "focal (from my-plugins)" in listing
    objective = json.loads((project / "my-model" / "config.json").read_bytes())["training"]["objective"]
    assert objective == {"name": "focal", "distribution": "my-plugins", "options": {"gamma": 2}}
    assert len(beam.strip().splitlines()) == len(no_stutter.strip().splitlines()) == 1


def test_the_public_names_are_those_that_the_modules_export():
    assert len(PUBLIC) >= 9
    for module, names in PUBLIC.items():
        assert sorted(names) == sorted(importlib.import_module(module).__all__), module


def test_the_stepper_that_a_search_gets_has_every_member_that_the_guide_lists(untrained, monkeypatch):
    start, present = Stepper.start, set()

    def noting(stepper, beams):
        tokens = start(stepper, beams)
        present.update(name for name in stepper_members() if hasattr(stepper, name))
        return tokens

    monkeypatch.setattr(Stepper, "start", noting)
    zoo.load(untrained, device="cpu", kernels="torch").translate(["red dog"], max_length=2)
    assert present == stepper_members() > {"start", "limits"}


def test_the_guide_gives_the_signature_of_every_block():
    for name in zoo.blocks.__all__:
        parameters = inspect.signature(getattr(zoo.blocks, name)).parameters.values()
        bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
        assert f"`{name}{bare}`" in CONTRACTS


def test_the_built_ins_import_only_what_a_third_party_may():
    private = []
    for path in Path(zoo_plugins.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] in ("zoo", "zoo_kernels"):
                private += [
                    (path.name, each.name) for each in node.names if each.name not in PUBLIC.get(node.module, ())
                ]
            elif isinstance(node, ast.Import):
                ours = [each.name for each in node.names if each.name.partition(".")[0] in ("zoo", "zoo_kernels")]
                private += [(path.name, name) for name in ours if name not in PUBLIC]
    assert not private
