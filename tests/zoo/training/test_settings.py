"""Each setting does what its help says."""

import itertools
import math
import shlex
from types import SimpleNamespace

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tiny
import zoo
from commands import succeed
from zoo.models.folder import read_tokenizer
from zoo.training import api, loop, reporter, settings, start
from zoo.training.learner import Learner
from zoo.training.settings import Settings, default_preset


@pytest.fixture
def updates(monkeypatch):
    """The batches and the learning rate of each update."""
    update, seen = Learner.update, []

    def noted(learner, batches, at, rate):
        seen.append(SimpleNamespace(batches=batches, rate=rate))
        return update(learner, batches, at, rate)

    monkeypatch.setattr(Learner, "update", noted)
    return seen


def script(monkeypatch, perplexities):
    scores = iter(perplexities)
    monkeypatch.setattr(Learner, "mean_nll", lambda learner, batches: math.log(next(scores)))


def sources(batch):
    return [row[:length].tolist() for row, length in zip(batch.source, batch.source_lengths, strict=True)]


def texts(run, updates):
    tokenizer = read_tokenizer(run.folder)
    return [[tokenizer.decode(ids) for batch in each.batches for ids in sources(batch)] for each in updates]


def test_the_learning_rate_rises_holds_and_falls_to_zero(run, updates):
    run(steps=40, warmup=4, learning_rate=0.01)
    expected = [0.0025, 0.005, 0.0075, *[0.01] * 13, *(0.01 * left / 24 for left in range(24, 0, -1))]
    assert [each.rate for each in updates] == pytest.approx(expected)


def test_warm_up_takes_no_more_than_a_small_part_of_a_short_run(run, updates):
    run(steps=20, warmup=4000, learning_rate=0.01)
    assert updates[2].rate < updates[3].rate == pytest.approx(0.01)


def test_epochs_pass_over_each_pair_that_many_times_in_batches_of_the_size_given(run, updates):
    run(steps=None, epochs=2, batch_tokens=100, accumulate=3)
    seen = [line for lines in texts(run, updates) for line in lines]
    assert len(seen) == 2 * 190 and {seen.count(line) for line in seen} == {2}
    assert max(len(each.batches) for each in updates) == 3
    assert 90 < max(batch.target.size for each in updates for batch in each.batches) <= 100


def test_with_no_duration_a_run_winds_down_when_validation_stops_improving(run, monkeypatch, updates):
    script(monkeypatch, [9, 8, 8.5, 7, 7.5, 7.2, 7.1, 7.3, 7.4])
    run(steps=None, valid_every=4, patience=3, warmup=0, learning_rate=0.01)
    rates = [each.rate for each in updates]
    assert rates[:28] == [0.01] * 28 and rates[28:] == pytest.approx([0.01 * left / 8 for left in range(8, 0, -1)])
    assert (run.record["step"], run.record["valid_perplexity"]) == (16, pytest.approx(7))


@pytest.mark.parametrize("average", [0, 0.9])
def test_the_folder_holds_the_weights_that_validated_best(run, tmp_path, average):
    """Validation is on wrong translations, so it gets worse once the model has learned the right ones."""
    english = [source for source, _ in tiny.pairs(20, seed=5)]
    (tmp_path / "wrong.en").write_text("\n".join(english), encoding="utf-8")
    (tmp_path / "wrong.de").write_text("\n".join(english[::-1]), encoding="utf-8")
    run(steps=30, valid_every=2, valid=tmp_path / "wrong", learning_rate=0.03, average=average)
    best = min(run.log, key=lambda row: row["valid_perplexity"])
    assert run.record["step"] == best["step"] < 30
    assert zoo.load(run.folder, device="cpu").perplexity(english, english[::-1]) == pytest.approx(
        best["valid_perplexity"], rel=1e-3
    )


def test_averaging_changes_what_is_saved_and_not_what_is_trained(run, other):
    run(steps=20, valid_every=5, average=0.9)
    other(steps=20, valid_every=5)
    assert [row["loss"] for row in run.log] == [row["loss"] for row in other.log]
    assert run.bytes != other.bytes


@pytest.mark.parametrize("valid_every", [7, 1000])
def test_minutes_cover_preparation_warm_up_and_the_last_validation(run, monkeypatch, updates, valid_every):
    """On a clock of the test's own, preparing takes 30 s, and a token 4 ms to train on and 2 ms to validate."""
    clock = SimpleNamespace(now=0.0)
    clock.monotonic = lambda: clock.now

    def taking(seconds, function):
        def slow(*arguments):
            clock.now += seconds(*arguments)
            return function(*arguments)

        return slow

    def tokens(batches):
        return sum(batch.tokens for batch in batches)

    for module in (api, loop, reporter):
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(api, "begin", taking(lambda *_: 30, api.begin))
    monkeypatch.setattr(Learner, "update", taking(lambda _, batches, *__: 0.004 * tokens(batches), Learner.update))
    monkeypatch.setattr(Learner, "mean_nll", taking(lambda _, batches: 0.002 * tokens(batches), Learner.mean_nll))
    run(steps=None, minutes=1.5, valid=run.arguments["data"], valid_every=valid_every, learning_rate=0.01)
    rates = [each.rate for each in updates]
    assert 86 < clock.now <= 90.5 and "valid_perplexity" in run.log[-1]
    assert rates[0] < 0.001 and max(rates) == 0.01 and rates[-1] < 0.002


def test_a_resumed_run_gets_only_the_minutes_that_are_left(run, monkeypatch):
    ticks = itertools.count()
    clock = SimpleNamespace(monotonic=lambda: next(ticks) / 2)
    for module in (api, loop):
        monkeypatch.setattr(module, "time", clock)
    run.stopped_at(40, steps=None, minutes=1)
    ticks = itertools.count(10**6)  # It is days later.
    finished = run(steps=None, minutes=1, resume=True).record["finished"]
    assert 50 < finished["steps"] < 60 and 57 <= finished["seconds"] <= 60


def test_reverse_first_swaps_the_sides_only_at_the_start(run, updates):
    run(steps=None, epochs=1, batch_tokens=64, reverse_first=0.5)
    german = [lines[0].split()[0] in tiny.WORDS.values() for lines in texts(run, updates)]
    assert german == sorted(german, reverse=True) and sum(german) == pytest.approx(len(german) / 2, abs=1)


def test_subword_split_spells_the_same_text_in_more_pieces(run, other, updates):
    plain = texts(other(steps=None, epochs=1), updates)
    updates.clear()
    assert texts(run(steps=None, epochs=1, subword_split=0.5), updates) == plain
    assert run.record["finished"]["tokens"] > 1.2 * other.record["finished"]["tokens"]


def test_the_seed_decides_the_model(run, other, runs):
    assert run(seed=1).bytes == other(seed=1).bytes != runs("third")(seed=2).bytes


def test_store_rounds_the_saved_weights(run, other):
    expected = {name: tensor.half() for name, tensor in other().weights.items()}
    torch.testing.assert_close(run(store="float16").weights, expected, atol=0, rtol=0)


def test_vocab_size_and_max_length_are_limits_and_vocab_borrows(run, other, caplog):
    run(vocab_size=340, max_length=12)
    assert run.config["tokenizer"]["size"] == 340 and run.config["max_length"] == 12 and "too long" in caplog.text
    other(vocab=run.folder)
    assert (other.folder / "tokenizer.model").read_bytes() == (run.folder / "tokenizer.model").read_bytes()


@pytest.mark.parametrize(("tag", "reaches"), [("everywhere", True), ("source", False)])
def test_several_targets_get_tags_and_copies(run, caplog, tag, reaches):
    tokens = run(pair=["en-de", "de-en"], tag=tag, copies=1).config["tokenizer"]
    assert sorted(tokens["tags"]) == ["de", "en"] and tokens["tags_reach_decoder"] is reaches
    assert "An epoch has 760 pairs, 380 of them copies" in caplog.text


@pytest.mark.parametrize(
    ("pairs", "gpus", "preset"),
    [(29_000, 0, "tiny"), (29_000, 8, "tiny"), (5 * 10**6, 0, "tiny"), (5 * 10**6, 1, "base"), (5 * 10**6, 8, "big")],
)
def test_the_default_preset_suits_the_corpus_and_the_device(pairs, gpus, preset):
    assert default_preset(lambda most: min(pairs, most), gpus) == preset


def test_the_preset_is_chosen_by_counting_the_corpus_and_printed(run, monkeypatch, caplog):
    monkeypatch.setattr(settings, "_BASE_PAIRS", 200)
    monkeypatch.setattr(start, "default_preset", lambda count, gpus: default_preset(count, 1))
    run(steps=1, model_options={"width": 16, "feed_forward": 16})
    assert "Training transformer, preset base" in caplog.text
    assert run.config["architecture"]["options"]["layers"] == 6


def test_only_a_small_corpus_shrinks_the_presets_batch_and_warm_up():
    tiny_preset, multi30k_tokens = Settings().with_preset("tiny", 1), 420_000
    assert tiny_preset.fitted(Settings(), multi30k_tokens) == tiny_preset
    small = tiny_preset.fitted(Settings(), 12_000)
    assert 12_000 / small.batch_tokens >= 16 and small.warmup < tiny_preset.warmup
    given = Settings(batch_tokens=4096, warmup=999)
    assert given.with_preset("big", 8).fitted(given, 12_000) == given.with_preset("big", 1)


def test_the_recorded_command_makes_the_same_model(run, other):
    flags = "--steps 4 --seed 3 --model.tied false --model.decoder-layers none --weight 1.5 --average 0.5 --clip 1e-3"
    succeed(*run.words(*flags.split()))
    program, *words = shlex.split(run.record["command"])
    succeed(*words, "--out", other.folder)
    assert program == "zoo" and run.bytes == other.bytes


def test_progress_shows_loss_perplexity_speed_and_time_left(run, monkeypatch):
    monkeypatch.setattr(reporter, "LOG_SECONDS", 0)
    result = succeed(*run.words("--steps", 3, "--label-smoothing", 0))
    assert result.stdout == "" and [row["step"] for row in run.log] == [1, 2, 3]
    for row, line in zip(run.log, (line for line in result.stderr.splitlines() if " loss " in line), strict=True):
        assert row["perplexity"] == pytest.approx(math.exp(row["loss"]), rel=1e-4)
        assert f"loss {row['loss']:.3f}" in line and f"{row['perplexity']:.2f}" in line
        assert f"{row['tokens_per_second']:,.0f} tokens/s" in line and line.endswith(" left")


def test_tensorboard_gets_the_figures_of_the_log_across_a_resume(run):
    run.stopped_at(3, valid_every=2, tensorboard=True)(valid_every=2, tensorboard=True, resume=True)
    events = EventAccumulator(str(run.folder / "tensorboard")).Reload().Scalars("valid_perplexity")
    assert {event.step: event.value for event in events} == pytest.approx(
        {row["step"]: row["valid_perplexity"] for row in run.log}
    )
