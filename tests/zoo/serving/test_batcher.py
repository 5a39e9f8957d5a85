"""Callers at the same time. A held batch keeps a lane's one worker busy, so nothing here depends on timing."""

import http.client
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from servers import FAIL, HOLD, until

LONG = f"{HOLD}\n" + "12345\n" * 3000 + "The end."  # Lines with no letters cost the model nothing.


@pytest.fixture
def ask(server):
    """A function that sends a request from a thread of its own, and gives the future of its answer."""
    with ThreadPoolExecutor(40) as pool:
        yield lambda text, **more: pool.submit(server.post, "/api/translate", server.key, json={"text": text, **more})


@contextmanager
def busy(server, ask, text=HOLD):
    with server.holding():
        first = ask(text)
        until(server.batches)
        yield
    assert first.result().ok


@contextmanager
def caller(server, text):
    """A caller who hangs up at the block's end."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("POST", "/translate", json.dumps({"q": text, "target": "de", "api_key": server.key}))
    yield
    connection.close()


def test_waiting_requests_share_a_batch_and_each_samples_what_zoo_run_does(server, ask, run):
    texts = [f"A {animal} plays. It is fun." for animal in ("dog", "cat", "horse")]
    with busy(server, ask):
        sampled = [ask(text, search="sampling", seed=seed) for seed, text in enumerate(texts)]
        other = ask("A man sits.")
        until(lambda: server.queued("short") == 5)
    expected = [run(text, "--search", "sampling", "--seed", seed)[0]["translation"] for seed, text in enumerate(texts)]
    assert [each.result().json()["translation"] for each in sampled] == expected
    assert other.result().ok
    assert sorted(sorted(batch.split("\n")) for batch in server.batches()[1:]) == sorted(
        [sorted(texts), ["A man sits."]]
    )


def test_a_request_that_fails_spoils_no_other_and_its_text_is_not_logged(server, ask):
    with busy(server, ask):
        good, bad = ask("A dog runs."), ask(f"{FAIL} with a secret")
        until(lambda: server.queued("short") == 3)
    assert "Hund" in good.result().json()["translation"]
    assert bad.result().status_code == 500 and "secret" not in bad.result().text
    assert "RuntimeError" in server.fork.said and "secret" not in server.fork.said


def test_a_long_request_holds_up_no_short_one_and_takes_turns_with_other_long_ones(server, ask):
    with busy(server, ask, LONG):
        assert "Hund" in ask("A dog runs.").result().json()["translation"]
        second = ask("999\n" * 200)
        until(lambda: server.queued("long") == 2)
        assert ask("1\n" * 200).result().status_code == 429
    assert second.result().ok
    order = [batch[:3] for batch in server.batches()]
    assert order.index("999") < len(order) - 1 and server.batches()[-1].endswith("The end.")


def test_past_the_queues_limit_the_answer_is_429_at_once(server, ask):
    with busy(server, ask):
        accepted = [ask(str(number)) for number in range(31)]
        until(lambda: server.queued("short") == 32)
        refused = ask("A dog.").result()
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    assert [each.result().json()["translation"] for each in accepted] == list(map(str, range(31)))


def test_a_caller_who_hangs_up_in_the_queue_costs_no_work(server, ask):
    with busy(server, ask):
        with caller(server, "Nobody waits for this."):
            until(lambda: server.queued("short") == 2)
        until(lambda: server.queued("short") == 1)
    assert ask("1").result().ok
    assert server.batches() == [HOLD, "1"]


def test_a_long_text_stops_when_its_caller_hangs_up(server, ask):
    with server.holding():
        with caller(server, LONG):
            until(server.batches)
        until(lambda: server.queued("long") == 0)
    assert ask("999\n" * 200).result().ok
    assert {batch[:3] for batch in server.batches()[1:]} == {"999"}
