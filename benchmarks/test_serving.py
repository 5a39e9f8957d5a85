"""`zoo serve` with the shipped Transformer, called by wrk from a second process on the same cores.

Each request holds one sentence, and each answer is compared with what `zoo run` gives for that sentence. Latencies
are the 50th, 90th and 99th percentiles and the longest.
"""

import json
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil
import pytest

import zoo
from measuring import alternate
from zoo_kernels.cpu import library

pytestmark = pytest.mark.skipif(not shutil.which("wrk"), reason="needs the load tool wrk")

CALLERS = 32
PROTOCOLS = {
    "/translate": lambda text: {"q": text, "source": "en", "target": "de"},
    "/v2/translate": lambda text: {"text": [text], "target_lang": "DE"},
    "/api/translate": lambda text: {"text": text},
}
_LONGEST = 900  # Seconds that wrk may run.
_GROWTH = 1.02  # The allocator's slack.


class Server(NamedTuple):
    address: str
    process: psutil.Process
    tables: dict[str, Path]
    """The files of requests and answers that `serving.lua` reads: one for each route, and `short`."""

    def call(self, route, callers, requests, table=None):
        """What wrk found in making at least this many requests, with the seconds that it took. Latencies are in µs."""
        each = -(-requests // callers)
        flags = [
            f"-t{callers}",
            f"-c{callers}",
            f"-d{_LONGEST}",
            "--timeout=60",
            "-s",
            Path(__file__).with_name("serving.lua"),
        ]
        command = ["wrk", *flags, self.address + route, "--", self.tables[table or route], str(callers), str(each)]
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
            finished = (line for line in wrk.stdout if "finished" in line)
            for _ in zip(range(callers), finished, strict=False):
                pass
            seconds = time.perf_counter() - started
            wrk.send_signal(signal.SIGINT)  # It would sleep out its duration.
            found = json.loads(wrk.stdout.read().splitlines()[-1])
        assert (found["requests"], found["errors"], found["crossed"]) == (each * callers, 0, 0)
        return found | {"seconds": seconds}


def latencies(found):
    return "latency " + ", ".join(f"{found[key] / 1000:.1f}" for key in ("p50", "p90", "p99", "max")) + " ms"


@pytest.fixture(scope="module")
def sentences(multi30k, scale):
    return multi30k("val")[0][: 8 if scale == "tiny" else 1000]


@pytest.fixture(scope="module")
def translator(sentences):
    library.obtain()
    loaded = zoo.load("transformer")
    loaded.translate(sentences)
    return loaded


@pytest.fixture(scope="module")
def server(translator, sentences, tmp_path_factory):
    pytest.importorskip("fastapi", reason="needs the extra serve")
    answers = [json.dumps(each, ensure_ascii=False) for each in translator.translate(sentences)]
    folder = tmp_path_factory.mktemp("serving")
    tables = {route: folder / f"{number}.tsv" for number, route in enumerate(PROTOCOLS)}
    for route, body in PROTOCOLS.items():
        rows = (f"{json.dumps(body(text))}\t{answer}\n" for text, answer in zip(sentences, answers, strict=True))
        tables[route].write_text("".join(rows), encoding="utf-8")
    rows = sorted(tables["/translate"].read_text(encoding="utf-8").splitlines(keepends=True), key=len)
    tables["short"] = folder / "short.tsv"
    tables["short"].write_text("".join(rows[: len(rows) // 4]), encoding="utf-8")
    command = [sys.executable, "-m", "zoo", "serve", "--model", "transformer", "--host", "127.0.0.1", "--port", "0"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"http://[\d.]+:\d+", line)))
            running = Server(address, process, tables)
            running.call("/translate", CALLERS, len(sentences))
            yield running
        finally:
            process.terminate()


def pytest_generate_tests(metafunc):
    if metafunc.function is test_many_callers:
        alternate(metafunc, ["run", *PROTOCOLS], full=2)
    elif metafunc.function is test_a_lone_caller:
        alternate(metafunc, ["python", *PROTOCOLS], full=2)


def test_many_callers(benchmark, row, scale, translator, sentences, server, contender, turn):
    case, lines = f"{CALLERS} callers with a sentence each", sentences * (2 if scale == "full" else 1)
    if contender == "run":
        row(case, "zoo run, all lines at once", baseline=True, work=len(sentences), unit="sentences")
        benchmark.pedantic(translator.translate, (sentences,), rounds=len(lines) // len(sentences))
    else:
        row(case, f"zoo serve, {contender}", unit="sentences")
        found = benchmark.pedantic(server.call, (contender, CALLERS, len(lines)))
        benchmark.extra_info.update(work=found["requests"], seconds=found["seconds"], note=latencies(found))


def test_a_lone_caller(benchmark, row, translator, sentences, server, contender, turn):
    case, lines = "A lone caller's median wait", sentences[:300]

    def waits():
        for line in lines:
            started = time.perf_counter()
            translator.translate([line])
            yield time.perf_counter() - started

    if contender == "python":
        row(case, "Translator.translate", baseline=True, ratio="time")
        benchmark.extra_info.update(seconds=benchmark.pedantic(lambda: median(waits())))
    else:
        row(case, f"zoo serve, {contender}", ratio="time")
        found = benchmark.pedantic(server.call, (contender, 1, len(lines)))
        benchmark.extra_info.update(seconds=found["p50"] / 1e6, note=latencies(found))


def test_endurance(benchmark, row, scale, server):
    total = {"tiny": 320, "quick": 10_000, "full": 100_000}[scale]
    row(
        f"{total:,} requests from {CALLERS} callers",
        "zoo serve, the shortest quarter of the sentences",
        unit="sentences",
    )
    first = server.call("/translate", CALLERS, total // 10, "short")
    early = server.process.memory_info().rss / 1e6
    rest = benchmark.pedantic(server.call, ("/translate", CALLERS, total - total // 10, "short"))
    late = server.process.memory_info().rss / 1e6
    memory = f"{early:.1f} MB after {first['requests']:,} and {late:.1f} MB at the end"
    note = f"no error and no crossed answer; {memory}; {latencies(rest)}"
    benchmark.extra_info.update(work=rest["requests"], seconds=rest["seconds"], note=note)
    assert scale != "full" or late <= early * _GROWTH, note
