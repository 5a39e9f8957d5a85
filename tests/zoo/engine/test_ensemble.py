"""Ensembles and shallow fusion, against each member's own teacher-forced probabilities."""

import itertools
import json
import math
from dataclasses import replace

import pytest
import torch

import checkpoints
import tiny
import zoo
from commands import refusal, succeed
from zoo import registry
from zoo.architecture import Source
from zoo.engine import ensemble
from zoo.models.folder import Model
from zoo.runtime import Runtime
from zoo.search.stepper import Rules, Stepper
from zoo.text.tokenizers.tokenizer import Tokenizer

LINES = ["old red dog sings", "cat", "blue bird"]
SEARCHES = [("greedy", {}), ("beam", {"alpha": 0, "size": 3}), ("sampling", {}), ("sampling", {"top_p": 0.9})]
START, END = 2, 3


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    """Every architecture. The second and third have a tag, so each reads another source than the first."""
    folders = []
    for seed, architecture in enumerate(tiny.SIZES):
        model = tiny.model(architecture, seed)
        if seed in (1, 2):
            tagged = model.tokenizer.with_tags(["cs", "de"] if seed == 1 else ["de", "fr"])
            model.tokenizer = Tokenizer(replace(tagged.config, tags_reach_decoder=seed == 1), tagged.files)
        model.save(folder := tmp_path_factory.mktemp(architecture))
        folders.append(folder)
    return folders


@torch.no_grad()
def forced(model, line, ids):
    """The log-probability of each of the ids and of the end."""
    inputs, target = torch.tensor([[START, *ids]]), torch.tensor([[*ids, END]])
    if model.language:
        return model.network.eval().log_probs(inputs, target)[0]
    tokens, config = torch.tensor(model.tokenizer.encode_source([line], "de")), model.tokenizer.config
    source = Source(tokens, tokens < 0, tokens[:, 0] if config.tags and config.tags_reach_decoder else None)
    logits = model.network.generator(model.network.eval()(source, inputs))
    return logits.log_softmax(-1).gather(2, target[..., None]).flatten()


def mean(models, line, ids):
    return torch.stack([forced(model, line, ids).exp() for model in models]).mean(0).log()


@pytest.fixture
def spelled_in_ids(monkeypatch):
    monkeypatch.setattr(Tokenizer, "decode", lambda _, ids: json.dumps(ids))


@pytest.mark.parametrize(("search", "options"), SEARCHES)
@pytest.mark.parametrize(("chosen", "lm"), [((0, 1, 2, 3, 4), None), ((0,), "ngram"), ((1, 0), "rnn-lm")])
def test_a_score_is_the_mean_probability_plus_the_weighted_language_model(
    members, lms, spelled_in_ids, search, options, chosen, lm
):
    folders = [members[number] for number in chosen]
    translator = zoo.load(folders, **({"lm": lms / lm, "lm_weight": 0.7} if lm else {}), precision="float32")
    models = [Model.load(folder) for folder in folders]
    for result in translator.stream(LINES, search, search_options=options, max_length=5):
        best = result.segments[0].hypotheses[0]
        expected = mean(models, result.source, ids := json.loads(best.text)).sum()
        expected += 0.7 * forced(Model.load(lms / lm), "", ids).sum() if lm else 0
        assert best.score == pytest.approx(float(expected), abs=2e-3)


@pytest.mark.parametrize("alpha", [0, 1, 3])
def test_a_wide_beam_under_fusion_finds_what_exhaustive_search_finds(lms, alpha):
    model, lm = tiny.model(), Model.load(lms / "ngram")
    allowed = [model.tokenizer.pieces.index(piece) for piece in ("▁Hund", "▁rot", "▁Baum")]
    rules = Rules.of(model.tokenizer, torch.device("cpu"))
    rules.banned[:, [n for n in range(rules.banned.shape[1]) if n not in (*allowed, END)]] = True
    scores = {
        ids: float((forced(model, "dog", ids) + 2 * forced(lm, "", ids)).sum()) / ((2 + length) / 6) ** alpha
        for length in (1, 2, 3)
        for ids in itertools.product(allowed, repeat=length)
    }
    plugin, tokens = registry.find("search", "beam"), torch.tensor(model.tokenizer.encode_source(["dog"]))
    with torch.no_grad():
        fused = ensemble.Fusion(model.network, lm.network, 2, START, model.tokenizer.config.unknown)
        stepper = Stepper(fused, Source(tokens, tokens < 0), rules, [4], [0], n_best=3)
        [found] = plugin.load()(plugin.options({"size": 40, "alpha": alpha})).run(stepper)
    assert [tuple(each.tokens) for each in found] == sorted(scores, key=scores.get, reverse=True)[:3]


@pytest.mark.parametrize("search", ["greedy", "beam", "sampling"])
def test_a_weight_of_zero_changes_nothing(untrained, lms, search):
    run = ["run", "--model", untrained, "--search", search, "--max-length", 6, "--format", "jsonl", *LINES]
    alone, fused = succeed(*run).stdout, [*run, "--lm", lms / "ngram", "--lm-weight"]
    assert succeed(*fused, 0).stdout == alone != succeed(*fused, 1).stdout


def test_steps_of_fixed_shape_give_the_same_translations(members, lms, monkeypatch):
    translator = zoo.load(members, lm=lms / "rnn-lm", lm_weight=0.5)
    expected = translator.translate(LINES)
    recorded = []
    monkeypatch.setattr("zoo.search.replay.pays", lambda device: True)
    monkeypatch.setattr("zoo.search.replay.record", lambda step, device: recorded.append(step) or step)
    assert translator.translate(LINES) == expected and recorded


def test_eval_gives_the_perplexity_of_the_mean_and_leaves_the_language_model_out_of_it(members, lms, tmp_path):
    data, models = tiny.corpus(tmp_path / "test", 3), [Model.load(folder) for folder in members[:2]]
    found = [mean(models, line, tiny.tokenizer().encode_target([to])[0][:-1]) for line, to in tiny.pairs(3)]
    flags = ["--model", members[0], "--model", members[1], "--lm", lms / "ngram", "--max-length", 3]
    scores = json.loads(succeed("eval", *flags, "--data", data, "--json").stdout)
    assert scores["perplexity"]["score"] == pytest.approx(math.exp(-torch.cat(found).mean()), rel=1e-3)


@pytest.mark.parametrize("save", [checkpoints.save_t5, checkpoints.save_marian], ids=["t5", "marian"])
def test_an_imported_model_lends_its_vocabulary_and_follows_a_heavy_language_model(tmp_path, save):
    save(theirs := tmp_path / "theirs")
    (tmp_path / "text").write_text("Hund\n" * 50, encoding="utf-8")
    lm = zoo.train(model="ngram", lang="de", data=tmp_path / "text", vocab=theirs, out=tmp_path / "lm")
    assert zoo.load(theirs, lm=lm, lm_weight=10).translate(["cat"], to="de") == ["Hund"]


def test_an_ensemble_knows_only_the_languages_of_all_its_members(members):
    translator = tiny.translator([Model.load(folder) for folder in members[1:3]], Runtime.choose("cpu", "auto", "auto"))
    with pytest.raises(zoo.ZooError, match=r"It knows: German \(de\)\.$"):
        translator.translate(["dog"], to="fr")


def test_models_that_cannot_work_together_are_refused(untrained, lms, tmp_path):
    other = tiny.model()
    other.pairs = [("en", "fr")]
    other.save(french := tmp_path / "french")
    stranger = Model.create(other.architecture, other.options, Tokenizer.learn(["a b c"], 320), max_length=64)
    stranger.save(tmp_path / "stranger")
    for first, flags, message in [
        (untrained, ["--model", tmp_path / "stranger"], f"--vocab {untrained}"),
        (untrained, ["--lm", lms / "words", "--lm-weight", 0], f"--vocab {untrained}"),
        (untrained, ["--model", french], "no target language in common"),
        (french, ["--lm", lms / "ngram"], "knows 'de', not 'fr'"),
        (untrained, ["--model", lms / "ngram"], "Add it with --lm"),
        (untrained, ["--lm", untrained], "is not a language model"),
        (lms / "ngram", ["--lm", lms / "ngram"], "give several as --model"),
        (untrained, ["--lm-weight", 1], "Name one with --lm"),
        (untrained, ["--lm", lms / "ngram", "--lm-weight", -1], "must be at least 0"),
        (untrained, ["--lm", lms / "ngram", "--lm-weight", "nan"], "takes a number"),
    ]:
        assert message in refusal("run", "--model", first, *flags, "dog")
