"""Which model `auto` takes for a pair, and what it says."""

import logging
import shutil
import socket
import subprocess
import sys
import time
from itertools import cycle

import pytest

import zoo
from commands import succeed
from zoo.errors import Message, as_flag
from zoo.models.choosing import Choice, choose, ways_out

OPUS, T5, NLLB = "Helsinki-NLP/opus-mt-", "google-t5/t5-small", "facebook/nllb-200-distilled-600M"

pytestmark = pytest.mark.usefixtures("index", "hub")


def names(source, target):
    return [choice.name for choice in choose(source, target)]


def asked(index, hub):
    """The requests since the last call."""
    paths = index.server.asked + hub.asked
    index.server.asked, hub.asked = [], []
    return paths


def test_the_best_model_is_fetched_told_in_one_line_and_then_needs_no_network(index, hub, caplog):
    caplog.set_level(logging.INFO, "zoo")
    size = index.add("ko-en")["files"]["model"]["uncompressedSize"]
    hub.add(OPUS + "ko-en", "ko-en")
    assert choose("Korean", "en-US") == [Choice("firefox:ko-en", "ko", "en", False)]
    [line] = caplog.messages
    assert f"firefox:ko-en ({size / 1e6:.1f} MB, MPL-2.0)" in line and not hub.asked
    asked(index, hub)
    assert names("kor", "en") == ["firefox:ko-en"] and zoo.load("firefox:ko-en").pairs == [("ko", "en")]
    assert not asked(index, hub)


@pytest.mark.parametrize("fault", ["lacks", "refuses", "fails", "damages"])
def test_a_host_that_does_not_give_its_model_is_passed_over_for_good(index, hub, caplog, fault):
    if fault != "lacks":
        index.add("en-de")
    index.server.refusals = {"refuses": {"models.json": cycle([403])}, "fails": {".gz": cycle([503])}}.get(fault, {})
    index.server.damages = {"model.gz": lambda content: content[::-1]}
    hub.add(T5, "en-de")
    assert names("en", "de") == [T5]
    [told] = [message for message in caplog.messages if message.startswith(f"Using {T5}")]
    assert f"{OPUS}en-de (Hugging Face has no such model)" in told
    assert ("firefox" in told) == (fault != "lacks")
    index.server.refusals, index.server.damages = {}, {}
    index.add("en-de")
    asked(index, hub)
    assert names("en", "de") == [T5] and zoo.load(T5) and not asked(index, hub)


def test_a_host_that_never_answers_is_given_up(hub, monkeypatch, caplog):
    hub.add(OPUS + "ko-en", "ko-en")
    monkeypatch.setattr("zoo.network.ANSWER_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        host, started = f"127.0.0.1:{silent.getsockname()[1]}", time.monotonic()
        monkeypatch.setenv("ZOO_FIREFOX_INDEX", f"http://me:secret@{host}/models.json")
        assert names("ko", "en") == [OPUS + "ko-en"]
    assert f"{host} cannot be reached" in caplog.text and "secret" not in caplog.text
    assert time.monotonic() - started < zoo.network.STALL_SECONDS


def test_a_model_that_was_cached_by_name_keeps_its_rank_and_its_exclusion(index, hub):
    for name, pair in ((NLLB, "ko-en"), (OPUS + "de-en", "de-en")):
        zoo.load(hub.add(name, pair))
    index.add("de-en")
    assert names("de", "en") == ["firefox:de-en"]
    with pytest.raises(zoo.ZooError, match=f"zoo run --model {NLLB} --from ko --to en.*non-commercial"):
        choose("ko", "en")


def test_models_that_were_cached_by_name_serve_when_no_host_does(index, hub):
    index.add("ko-en")
    zoo.load("firefox:ko-en"), zoo.load(hub.add(T5, "en-de"))
    index.server.refusals = {"": cycle([404])}
    hub.shutdown(), hub.server_close()
    assert names("ko", "de") == ["firefox:ko-en", T5]


def test_a_model_over_500_mb_is_not_fetched_but_named(index):
    index.add("ko-en")["files"]["model"]["uncompressedSize"] = 500_000_001
    index.save()
    with pytest.raises(zoo.ZooError, match="zoo run --model firefox:ko-en --from ko --to en"):
        choose("ko", "en")
    assert index.server.sent == ["models.json"]


def test_a_model_that_lacks_the_language_after_all_is_passed_over_before_its_weights(hub):
    hub.add(OPUS + "en-ro", "en-de")
    hub.add(T5, "en-ro")
    assert names("en", "ro") == [T5]
    assert not [path for path in hub.asked if "opus" in path and "safetensors" in path]


@pytest.mark.parametrize(
    ("firefox", "opus", "expected"),
    [
        ("de-en en-fr", "de-fr", ["firefox:de-en", "firefox:en-fr"]),
        ("de-en en-fr de-fr", "", ["firefox:de-fr"]),
        ("de-en", "de-fr en-fr", [OPUS + "de-fr"]),
        ("de-en", "de-en en-fr", ["firefox:de-en", OPUS + "en-fr"]),
    ],
)
def test_two_good_models_come_before_a_worse_one_and_that_before_a_mixed_pivot(index, hub, firefox, opus, expected):
    for pair in firefox.split():
        index.add(pair)
    for pair in opus.split():
        hub.add(OPUS + pair, pair)
    assert names("de", "fr") == expected


def test_a_pivot_and_its_legs_serve_each_other_with_no_network(index, hub):
    for pair in ("ko-en", "en-de", "en-ja"):
        index.add(pair)
    assert choose("ko", "de") == [
        Choice("firefox:ko-en", "ko", "en", False),
        Choice("firefox:en-de", "en", "de", False),
    ]
    choose("en", "ja")
    asked(index, hub)
    assert names("en", "de") + names("ko", "ja") == ["firefox:en-de", "firefox:ko-en", "firefox:en-ja"]
    assert not asked(index, hub)


def test_half_a_pivot_is_not_downloaded(index):
    index.add("de-en")
    with pytest.raises(zoo.ZooError, match="German to Thai"):
        choose("de", "th")
    assert index.server.sent == ["models.json"]


def test_a_target_keeps_its_script_and_a_region_finds_its_language(index):
    for pair in ("en-zh", "en-pt", "zh-en"):
        index.add(pair)
    assert names("en", "zh-CN") + names("en", "pt-BR") == ["firefox:en-zh", "firefox:en-pt"]
    with pytest.raises(zoo.ZooError, match="can be had"):
        choose("en", "zh-TW")
    index.add("en-zh_hant"), index.add("zh_hant-en")
    assert names("en", "zh-TW") + names("en", "zh") == ["firefox:en-zh_hant", "firefox:en-zh"]
    assert names("zh", "en") + names("zh-HK", "en") == ["firefox:zh-en", "firefox:zh_hant-en"]


def test_a_source_in_another_script_is_read_if_nothing_better_can(index):
    index.add("zh-en")
    [choice] = choose("zh-TW", "en")
    assert zoo.load(choice.name).translate(["a"], from_=choice.source, to=choice.target, max_length=2)


def test_the_shipped_model_is_the_last_resort_with_its_licence_and_is_not_recorded(
    index, caplog, tmp_path, monkeypatch
):
    assert choose("en", "de") == [Choice("transformer", "en", "de", True)]
    assert "non-commercial" in caplog.text
    monkeypatch.chdir(tmp_path)
    (tmp_path / "transformer").mkdir()
    assert zoo.load(names("en", "de")[0]).pairs == [("en", "de")]
    index.add("en-de")
    assert names("en", "de") == ["firefox:en-de"]


@pytest.mark.parametrize("loss", ["model", "file", "record"])
def test_what_was_lost_from_the_cache_is_chosen_and_fetched_again(index, model_cache, loss):
    index.add("ko-en")
    choose("ko", "en")
    if loss == "model":
        shutil.rmtree(model_cache / "firefox")
    elif loss == "file":
        next(model_cache.rglob("*.spm")).unlink()
    else:
        (model_cache / "choices.json").write_text('[{"models": [7]')
    assert zoo.load(*names("ko", "en")).pairs == [("ko", "en")]
    assert "chosen" in succeed("download").stdout


@pytest.mark.parametrize(("source", "target", "words"), [("xx", "en", "`from_`"), ("en", "en-GB", "Both languages")])
def test_languages_that_make_no_pair_are_refused_before_any_request(index, hub, source, target, words):
    with pytest.raises(zoo.ZooError, match=words):
        choose(source, target)
    assert not asked(index, hub)


def test_the_ways_out_need_no_network_and_name_a_free_model_too(index, hub):
    advice = Message(ways_out("en", "zh-TW")).spelled(as_flag)
    assert "`zoo download en:zh-TW`" in advice and NLLB in advice and "Apache-2.0" in advice
    assert not asked(index, hub)


def test_listing_the_candidates_imports_no_torch():
    program = "import sys, zoo.models.downloads as d; assert d.candidates('ko', 'de') and 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)
