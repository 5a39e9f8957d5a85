import json

import pytest

import tiny


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("comparison")


@pytest.fixture(scope="module")
def write(folder):
    def write(name, lines):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return folder / name

    return write


@pytest.fixture(scope="module")
def model(folder, write):
    """A model after two stages, with a log of three steps, of which two were validated, and a line that is torn."""
    trained, end = tiny.model(seed=1), {"step": 2, "seconds": 30.0, "tokens": 50}
    first = {"name": "first", "length": end, "validation": [end | {"perplexity": 85.0}]}
    trained.training = {"earlier": [{"name": "imported"}, first]}
    trained.save(folder / "tiny")
    rows = [{"step": n, "seconds": 60.0 * n, "tokens": 100 * n, "perplexity": 90 / n} for n in (1, 2, 3)]
    rows[0]["valid_perplexity"], rows[2]["valid_perplexity"] = 80.0, 40.0
    write("tiny/log.jsonl", [*map(json.dumps, rows), '{"step": 4, "seco'])
    return folder / "tiny"
