"""Hosts of models on loopback, for the tests of choosing and downloading."""

from functools import cache

import pytest

import firefox_models
import hosts
import tiny


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """The folder of a tiny model in Firefox's format, for each seed."""
    return cache(
        lambda seed=0, **options: firefox_models.write(tmp_path_factory.mktemp("ff") / "m", seed=seed, **options)
    )


@pytest.fixture
def index(tmp_path, exported):
    """An index of Firefox's models, to which `add("ko-en")` adds one."""
    with hosts.firefox(tmp_path) as index:
        index.add = lambda pair, seed=0, **entry: index.publish(pair, exported(seed), **entry)
        yield index


@pytest.fixture
def hub(tmp_path):
    """A stand-in for Hugging Face, to which `add("owner/model", "ko-en")` adds a model. It returns the name."""

    def add(name, pair, seed=0):
        model = tiny.model(seed=seed)
        model.pairs = [tuple(pair.split("-"))]
        model.save(server.root / name)
        return name

    with hosts.hub(tmp_path) as server:
        server.add = add
        yield server
