"""`zoo download`, `zoo list --from --to`, and what reaches our cache."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import pytest

import zoo
from commands import refusal, succeed
from zoo.models import store
from zoo.models.choosing import choose

OPUS, NLLB = "Helsinki-NLP/opus-mt-ko-en", "facebook/nllb-200-distilled-600M"

pytestmark = pytest.mark.usefixtures("index", "hub")


def listed(*words):
    return json.loads(succeed(*words, "--json").stdout)


def failure(*words):
    """What a command says that fails after it has begun."""
    with pytest.raises(AssertionError) as raised:
        succeed(*words)
    return str(raised.value)


def files(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


def model_of(folder):
    return next(folder.glob("model*.bin")).read_bytes()


def test_the_list_is_best_first_and_shows_what_is_downloaded(index):
    index.add("ko-en"), index.add("en-ko")
    before = listed("list", "--from", "ko", "--to", "en")
    assert [row["models"] for row in before[:3]] == [["firefox:ko-en"], [OPUS], [NLLB]]
    assert [bool(row["excluded"]) for row in before] == [False, False] + [True] * (len(before) - 2)
    assert not any(row["downloaded"] for row in before) and index.server.sent == ["models.json"]
    succeed("download", "ko-en", "en-ko")
    index.server.refusals = {"": cycle([404])}
    first, *others = succeed("list", "--from", "ko").stdout.splitlines()
    assert all(word in first for word in ("firefox:ko-en", "MB", "MPL-2.0", "downloaded"))
    assert len(others) == len(before) - 1 and "downloaded" not in "".join(others)
    assert [row["models"] for row in listed("download")] == [["firefox:ko-en"], ["firefox:en-ko"]]


def test_one_pair_that_cannot_be_had_does_not_stop_the_others_and_a_last_resort_does_not_count(index):
    index.add("ko-en")
    assert "No model for English to German" in failure("download", "en-de", "ko-en")
    assert store.folder("firefox:ko-en")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("ko-en koen", "not a language pair"),
        ("ko-en ko-xx", "'xx' in ko-xx is no language"),
        ("ko-kor", "same language"),
        ("--remove", "Name what to remove"),
        ("--remove ko-en", "Nothing is downloaded"),
        ("--remove --update ko-en", "Leave one out"),
        (f"--model {NLLB}", "needs pairs"),
        (f"de-fr --model {OPUS}", "does not translate German into French"),
        ("firefox:ko-de", "has no firefox:ko-de"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_downloaded(index, model_cache, words, message):
    index.add("ko-en")
    assert message in refusal("download", *words.split())
    assert not files(model_cache)


def test_an_excluded_model_is_chosen_once_it_is_asked_for_and_an_update_leaves_it_so(index, hub):
    index.add("ko-en"), hub.add(NLLB, "ko-en")
    assert "non-commercial" in succeed("download", "ko-en", "--model", NLLB).stderr
    succeed("download", "--update")
    assert choose("ko", "en")[0].name == NLLB and not index.server.asked


def test_a_model_that_is_downloaded_by_name_wins_its_pair(index, hub):
    index.add("ko-en")
    succeed("download", hub.add(OPUS, "ko-en"))
    assert choose("ko", "en")[0].name == OPUS


def test_an_update_takes_a_better_model_then_a_newer_one_and_mends_a_damaged_one(index, hub, exported):
    hub.add(OPUS, "ko-en")
    succeed("download", "ko-en")
    index.add("ko-en", status="Nightly")
    assert OPUS in succeed("download", "ko-en").stderr
    succeed("download", "--update")
    assert choose("ko", "en")[0].name == "firefox:ko-en"
    index.add("ko-en", seed=1)
    succeed("download", "--update", "ko-en")
    folder = store.folder("firefox:ko-en")
    assert model_of(folder) == model_of(exported(1))
    index.server.sent.clear()
    succeed("download", "--update")
    assert index.server.sent == ["models.json"]
    whole = files(folder)
    (folder / "vocab.spm").write_bytes(b"rot")
    succeed("download", "--update")
    assert files(folder) == whole


@pytest.mark.parametrize("refused", ["models.json", "vocab"])
def test_an_update_that_fails_keeps_the_model_and_the_choice(index, hub, model_cache, refused):
    index.add("ko-en", status="Nightly"), hub.add(OPUS, "ko-en")
    succeed("download", "ko-en")
    before = files(model_cache)
    index.add("ko-en", seed=1)
    index.server.refusals = {refused: cycle([404])}
    assert "stays as it is" in failure("download", "--update")
    assert files(model_cache) == before and not hub.asked


def test_a_model_on_the_hub_moves_to_a_new_revision_only_when_all_of_it_has_come(hub):
    def translation():
        return zoo.load(OPUS).translate(["red dog"], "greedy", max_length=8)

    succeed("download", hub.add(OPUS, "ko-en"))
    old, hub.commit, hub.refusals = translation(), "d" * 40, {"safetensors": cycle([403])}
    hub.add(OPUS, "ko-en", seed=1)
    assert "403" in failure("download", "--update") and translation() == old
    hub.refusals = {}
    succeed("download", "--update")
    assert translation() == zoo.load(hub.root / OPUS).translate(["red dog"], "greedy", max_length=8) != old


def test_removing_deletes_a_pairs_models_from_either_cache_and_no_others(index, hub, tmp_path):
    index.add("en-de"), index.add("en-ko"), hub.add(OPUS, "ko-en")
    zoo.load(hub.add("someone/copy", "ko-en"))
    succeed("download", "ko-de", "en-ko")
    succeed("download", "--remove", "ko-de")
    assert [row["models"] for row in listed("download")] == [["firefox:en-ko"]]
    assert [path.parts[-4] for path in (tmp_path / "cache").rglob("model.safetensors")] == ["models--someone--copy"]
    succeed("download", "--remove", "firefox:en-ko")
    assert not listed("download") and not store.offers()


def test_a_users_own_folder_can_serve_a_pair_and_is_never_deleted(untrained):
    succeed("download", "en-de", "--model", untrained)
    assert choose("en", "de")[0].name == str(untrained.resolve())
    succeed("download", "--remove", "en-de")
    assert (untrained / "model.safetensors").exists() and choose("en", "de")[0].last_resort


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_busy_host_is_asked_again(index, hub, status):
    index.add("en-ko"), hub.add(OPUS, "ko-en")
    index.server.refusals = {part: iter([status] * 2) for part in ("models.json", "model.gz")}
    hub.refusals = {"safetensors": iter([status] * 2)}
    succeed("download", "en-ko", "ko-en")
    assert index.server.sent.count("model.gz") == 3


def test_a_refusal_is_not_asked_again(index):
    index.server.refusals = {"": cycle([403])}
    assert "answers 403" in refusal("download", "firefox:ko-en") and len(index.server.asked) == 1


@pytest.mark.parametrize(
    ("file", "content", "words"),
    [
        ("model", lambda old: old[:-9], "is damaged"),
        ("model", lambda old: gzip.compress(gzip.decompress(old)[:-1] + b"?", 1), "checksum"),
        ("model", lambda old: gzip.compress(bytes(20_000_000), 1), "has over"),
        ("vocab", lambda old: b"<html>Sign in to this network</html>", "firefox:ko-en cannot be read"),
    ],
    ids=["cut short", "changed", "too large", "no vocabulary"],
)
def test_a_bad_file_leaves_nothing_in_the_cache(index, model_cache, file, content, words):
    path = index.server.root / index.add("ko-en")["files"][file]["path"]
    path.write_bytes(content(path.read_bytes()))
    with pytest.raises(zoo.ZooError, match=words):
        zoo.load("firefox:ko-en")
    assert not files(model_cache)


def test_a_transfer_that_breaks_off_leaves_nothing_and_what_a_killed_one_left_is_cleared(index, model_cache):
    index.add("ko-en")
    index.server.damages = {"model.gz": lambda content: content[:1000]}
    assert "broke off" in failure("download", "firefox:ko-en") and not files(model_cache)
    index.server.damages = {}
    (left := model_cache / "firefox/.ko-en.partial/new").mkdir(parents=True)
    succeed("download", "ko-en")
    assert not left.exists()


def test_many_at_once_download_each_model_once_and_lose_no_choice(index):
    pairs = [("ko", "en"), ("en", "ko"), ("de", "en")]
    for pair in pairs:
        index.add("-".join(pair))
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda pair: choose(*pair), pairs * 2))
    assert index.server.sent.count("model.gz") == 3
    assert {(row["source"], row["target"]) for row in listed("download") if row["chosen"]} == set(pairs)


def test_a_cache_that_cannot_be_written_says_where_else_to_put_it(index, model_cache):
    index.add("ko-en")
    model_cache.write_text("a file is in the way")
    assert "ZOO_MODELS" in failure("download", "firefox:ko-en")


def test_a_download_shows_its_progress_and_info_the_licence(index, monkeypatch):
    index.add("ko-en")
    monkeypatch.setattr("zoo.progress.QUIET_SECONDS", 0)
    assert "model.bin of firefox:ko-en: " in succeed("download", "ko-en").stderr
    assert listed("info", "firefox:ko-en")["licence"].lower() == "mpl-2.0"
