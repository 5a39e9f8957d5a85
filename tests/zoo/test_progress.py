import logging
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from zoo import progress
from zoo.progress import show_progress


@pytest.fixture
def time(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "zoo")
    time = SimpleNamespace(now=0.0, monotonic=lambda: time.now)
    monkeypatch.setattr(progress, "time", time)
    return time


def test_a_short_job_shows_nothing_and_a_long_one_logs_an_occasional_line(time, caplog):
    with show_progress(3000) as done:
        for second in range(1, 16):
            time.now = second
            done(20)
            assert second > 2 or not caplog.messages
    assert caplog.messages == [
        "60 of 3,000 lines, 20 a second, 0:02:27 left",
        "260 of 3,000 lines, 20 a second, 0:02:17 left",
    ]


def test_what_an_earlier_run_did_does_not_count_as_speed(time, caplog):
    with show_progress(100e6, "bytes", "model.safetensors") as done:
        time.now = 5
        done(50e6, earlier=True)
        time.now = 9
        done(10e6)
    assert caplog.messages == ["model.safetensors: 60.0 of 100.0 MB, 2.5 a second, 0:00:16 left"]


def test_a_terminal_gets_a_bar_with_warnings_above_it_and_results_stay_on_standard_output():
    pty = pytest.importorskip("pty")
    program = """
import sys
from zoo import progress
progress.draws_bars, progress.QUIET_SECONDS = True, 0
with progress.show_progress(10, label="[red]a.txt") as done:
    done(5)
    print("a [/warning]", file=sys.stderr, flush=True)
    print("a result")
"""
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100", "PYTHONIOENCODING": "utf-8"}
    ran = subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=terminal, env=environment)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert ran.stdout == b"a result\n"
    assert "━" in shown and "[red]a.txt: 5 of 10 lines" in shown and "\x1b[2Ka [/warning]\r\n" in shown
