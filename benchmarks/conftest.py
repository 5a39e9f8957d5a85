"""What every benchmark shares: how much to measure, where, on what text, and what the report needs besides times."""

import inspect
from functools import cache
from importlib.metadata import distributions

import pytest
import torch

from zoo.corpora import open_corpus, parse_pair
from zoo.errors import ZooError
from zoo_kernels.cpu import library, processor

PACKAGES = {"nmt-zoo", "torch", "triton", "ctranslate2", "transformers"}
_ROWS = pytest.StashKey[list]()


def pytest_addoption(parser):
    parser.addoption(
        "--scale",
        choices=["tiny", "quick", "full"],
        default="quick",
        help="tiny only shows that each benchmark runs, quick takes the headline sizes, and full takes all",
    )
    parser.addoption("--offline", action="store_true", help="use no corpus and download nothing")
    parser.addoption("--ctranslate2-batch", type=int, default=32, help="its batch size, where peer_batches found none")
    parser.addoption("--all-contenders", action="store_true", help="add transformers and slower rows to decoding_peers")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem != "test_peer_batches")  # Other suites use what it finds.


@pytest.fixture(scope="session")
def scale(request):
    return request.config.getoption("scale")


@pytest.fixture(scope="session")
def offline(request):
    return request.config.getoption("offline")


@pytest.fixture(scope="session")
def device():
    return "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture(scope="session")
def multi30k(offline):
    """A function from `train`, `val` or `test` to its English and its German lines. It skips where they are absent."""

    @cache
    def fetch(part):
        if offline:
            return "needs Multi30k, and --offline was given"
        try:
            return tuple(map(list, zip(*open_corpus(f"multi30k:{part}").read(parse_pair("en-de")), strict=True)))
        except ZooError as error:
            return f"needs Multi30k: {error}"

    def read(part):
        if isinstance(found := fetch(part), str):
            pytest.skip(found)
        return found

    return read


@pytest.fixture(scope="session")
def engines(tmp_path_factory, offline):
    from decoding_engines import Engines

    return Engines(tmp_path_factory.mktemp("engines"), offline)


@pytest.fixture
def row(benchmark):
    """A function that names this test's row of the report. Call it before anything can skip the test.

    Its keywords fill the columns, and may also be set later in `benchmark.extra_info`:

    baseline                  the case's other rows are compared with this one or, of several, with the fastest
    work, unit                how much one call does, such as 500 "sentences", for a rate
    seconds                   the part of the call that the work took, if that is not all of it
    ratio="time"              compare by time, not by speed
    operations, matrix_rate   the operations in a unit of work, and the processor's in a second, for a share
    read, read_rate           likewise for the bytes read from memory
    chart, against            the row's group and label in the suite's chart, SUITE.png, and its baseline's name
    bleu, peak_mb, note       shown as they are. Over turns, the report takes the mean BLEU and the highest peak.
    """

    def name(case, contender, **info):
        benchmark.group = case
        benchmark.extra_info.update(contender=contender, **info)

    return name


def pytest_configure(config):
    config.stash[_ROWS] = []
    library.obtain()  # Compiling is never timed.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Note every test's outcome: pytest-benchmark's JSON has only those that were timed, even if they then failed."""
    report = yield
    if call.when == "call" or (call.when == "setup" and not report.passed):
        benchmark = item.funcargs.get("benchmark")
        reason = "" if report.passed else report.longrepr[2] if report.skipped else f"Failed: {call.excinfo.exconly()}"
        item.config.stash[_ROWS].append(
            {
                "fullname": item.nodeid,
                "suite": item.path.stem,
                "about": inspect.getdoc(item.module),
                "test": item.originalname,
                "case": benchmark and benchmark.group,
                "info": dict(benchmark.extra_info) if benchmark else {},
                "untimed": reason,
            }
        )
    return report


def pytest_benchmark_update_json(config, output_json):
    output_json["zoo"] = {
        "scale": config.getoption("scale"),
        "threads": torch.get_num_threads(),
        "bfloat16": processor.prefers_bfloat16(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "versions": {each.name: each.version for each in distributions() if each.name in PACKAGES},
        "rows": config.stash[_ROWS],
    }
