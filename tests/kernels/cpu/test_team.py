"""Products that are shared with helpers, against the same products on one thread."""

import time
from concurrent.futures import wait

import pytest
import torch

from zoo_kernels.cpu import calls, team
from zoo_kernels.cpu.encoding import AWAY, IDLE, STATE, WORKING
from zoo_kernels.cpu.matrix import Matrix
from zoo_kernels.cpu.recording import Recorder

OUTPUTS, INPUTS, K = 3001, 203, 5
RESULTS = 64  # The first word that a helper computes into.


def product(precision, rows):
    """A function that plays a tape of a large product and of its best k, and gives their results."""
    matrix, recorder = Matrix(torch.randn(OUTPUTS, INPUTS), torch.randn(OUTPUTS), precision), Recorder()
    x = torch.randn(rows, INPUTS)
    matrix.pack()
    with recorder.recording():
        row, bans = recorder.given("x", x[0]), recorder.given("bans", torch.zeros(1, dtype=torch.int64))
        for name, result in enumerate([matrix.multiply(row), *matrix.likeliest(row, K, bans)]):
            recorder.put(name, result)
    tape = recorder.tape()

    def play():
        results = [torch.zeros(rows, OUTPUTS), *calls.best_k([rows], K)]
        given = {"x": x, "bans": torch.zeros(rows, dtype=torch.int64), **dict(enumerate(results))}
        tape.bind(given, rows).play(rows)
        return results

    return play


@pytest.mark.parametrize(("precision", "rows", "cores"), [("float32", 1, 2), ("bfloat16", 110, 3), ("int8", 4, 4)])
def test_helpers_leave_every_bit_as_one_worker_has_it(precision, rows, cores, monkeypatch):
    monkeypatch.setattr(team, "_PAUSES", 1 << 20)  # On a busy machine, they and the worker may take turns on one core.
    play = product(precision, rows)
    alone, helped, deadline = play(), 0, time.monotonic() + 60
    with team.working(cores, play) as helpers:
        while helped < 3:
            helpers.mailboxes[:, RESULTS] = 0
            assert all(map(torch.equal, play(), alone))
            assert time.monotonic() < deadline, "no helper ever took part"
            helped += bool(helpers.mailboxes[:, RESULTS].any())


@pytest.mark.parametrize("state", [IDLE, WORKING, AWAY])
def test_a_helper_that_never_answers_is_not_waited_for(state, monkeypatch):
    monkeypatch.setattr(team.Team, "_assist", lambda self, number: None)
    play = product("float32", 3)
    alone = play()
    with team.working(3, play) as helpers:
        helpers.mailboxes[:, STATE] = state
        assert all(map(torch.equal, play(), alone))
        assert (helpers.mailboxes[:, STATE] != state).all() == (state == IDLE)  # Only an idle one is asked.


def test_a_helper_without_work_goes_back_to_sleep():
    with team.working(2, None) as helpers:
        helpers.mailboxes[:, STATE] = IDLE
        helpers.wake()
        helpers._helpers[0].result(timeout=60)
        assert helpers.mailboxes[0, STATE] == AWAY


def test_a_helper_that_keeps_coming_in_vain_is_woken_ever_more_rarely(monkeypatch):
    woken = []
    monkeypatch.setattr(team.Team, "_assist", lambda self, number: woken.append(number))
    with team.working(2, None) as helpers:
        for _ in range(200):
            helpers.wake()
            wait(helpers._helpers.values())
    assert 3 < len(woken) < 20


def test_a_worker_has_helpers_only_while_cores_are_idle():
    with team.working(2, None) as first:
        with team.working(2, None) as second:
            assert not first.wake() and not second.wake()
        assert first.wake()
    assert not team.wake()
