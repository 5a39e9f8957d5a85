"""SimCut and distillation, against their papers' formulas in plain autograd."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import tiny
from zoo import ZooError, registry
from zoo.architecture import Source
from zoo.blocks import Embedding
from zoo.models.folder import Model
from zoo.runtime import Runtime
from zoo.text.tokenizers.tokenizer import Tokenizer
from zoo.training.data.batches import Batch
from zoo.training.objective import BatchLoss, choose
from zoo.training.settings import Settings
from zoo_plugins.objectives import consistency

SOURCE = torch.tensor([[300, 301, 302, 3], [310, 1, 3, 0]])
INPUTS, TARGET = torch.tensor([[2, 320, 3], [2, 330, 331]]), torch.tensor([[320, 3, -100], [330, 331, 3]])
BATCH = Batch(SOURCE.numpy(), TARGET.clamp(min=0).numpy(), np.array([4, 3]), np.array([2, 3]), None)


def loss_of(model, name, **options):
    settings = Settings(objective=name, label_smoothing=0.1)
    model.training["objective"] = choose(name, options)
    return BatchLoss(model, settings, Runtime(torch.device("cpu"), "auto", "float32")).train()


def logits(network, tokens=SOURCE, inputs=INPUTS, language=None, forced=None):
    return network.generator(network(Source(tokens, tokens == 0, language, forced), inputs))[TARGET >= 0]


def entropy(logits, smoothing):
    return F.cross_entropy(logits, TARGET[TARGET >= 0], label_smoothing=smoothing, reduction="sum")


def kl(p, q):
    return (p.softmax(-1) * (p.log_softmax(-1) - q.log_softmax(-1))).sum()


def assert_same(network, found, expected):
    ours, theirs = ([loss, *torch.autograd.grad(loss, list(network.parameters()))] for loss in (found, expected))
    torch.testing.assert_close(ours, theirs, atol=2e-4, rtol=1e-3)


def multilingual(model, **changes):
    config = replace(tiny.tokenizer().with_tags(["de", "fr"]).config, **changes)
    return replace(model, tokenizer=Tokenizer(config, model.tokenizer.files), pairs=[("en", "de"), ("en", "fr")])


@pytest.mark.parametrize("architecture", tiny.SIZES)
def test_simcut_is_clean_cross_entropy_and_a_kl_to_a_pass_with_zeroed_words_but_whole_tags(architecture, monkeypatch):
    model = multilingual(tiny.model(architecture, dropout=0))
    network, tag = model.network, model.tokenizer.tag("fr")
    source, language = torch.cat([torch.full((2, 1), tag), SOURCE], 1), torch.full((2,), tag)
    batch = replace(BATCH, source=source.numpy(), source_lengths=np.array([5, 4]), language=language.numpy())
    monkeypatch.setattr(consistency, "dropout", lambda ones, p: 0 * ones)  # Every token that may be cut is.
    loss, nll = loss_of(model, "consistency", cut=0.05)(batch)

    def wordless(embedding, tokens, language=None):
        weight = embedding.weight
        vectors = weight[tokens] * (tokens < 300)[..., None]
        return (vectors if language is None else vectors + weight[language][:, None]) * embedding.scale

    clean = logits(network, source, language=language)
    monkeypatch.setattr(Embedding, "forward", wordless)
    cut = logits(network, source, language=language)
    assert kl(clean, cut) > 0.003
    torch.testing.assert_close(nll, entropy(clean, 0))
    assert_same(network, loss, entropy(clean, 0.1) + 3 * kl(clean, cut))


def test_simcut_cuts_its_share_of_each_side_in_the_second_pass_only():
    model, seen = tiny.model(dropout=0), []
    for norm in (model.network.source_norm, model.network.target_norm):
        norm.register_forward_pre_hook(lambda _, x: seen.append(x[0].detach().chunk(2)))
    tokens = np.random.default_rng(0).integers(300, 340, (2, 50, 20))
    loss_of(model, "consistency", cut=0.2)(Batch(*tokens, *np.full((2, 50), 20), None))
    source, target = ((clean != cut).any(-1).float() for clean, cut in seen)
    assert [source.mean(), target[:, 1:].mean()] == pytest.approx([0.2, 0.2], abs=0.04)
    assert not target[:, 0].any() and not torch.equal(source[:, 1:], target[:, 1:])


def test_simcut_refuses_an_architecture_with_embeddings_of_its_own():
    class Own(torch.nn.Embedding):
        def forward(self, tokens, language):
            return super().forward(tokens)

    model = tiny.model()
    model.network.target_embedding = Own(model.tokenizer.config.size, 32)
    with pytest.raises(ZooError, match=r'Leave out `objective_options\["cut"\]`'):
        loss_of(model, "consistency", cut=0.05)(BATCH)


def test_distillation_mixes_cross_entropy_with_the_kl_from_a_teacher_that_has_no_dropout(tmp_path):
    student, teacher = tiny.model(dropout=0), tiny.model("rnn-attention", seed=1, dropout=0.5)
    teacher.save(tmp_path)
    objective = loss_of(student, "distillation", teacher=str(tmp_path), weight=0.7, temperature=2)
    own, taught = logits(student.network), logits(teacher.network.eval())
    assert_same(
        student.network, objective(BATCH)[0], 0.3 * entropy(own, 0.1) + 0.7 * 4 * kl(taught.detach() / 2, own / 2)
    )
    assert list(objective.parameters()) == list(student.network.parameters())
    assert copy.deepcopy(objective).objective.teacher is objective.objective.teacher
    torch.testing.assert_close(objective.eval()(BATCH), (entropy(own, 0), entropy(own, 0)))


@pytest.mark.parametrize("asked", ["tag", "forced", "prefix"])
def test_a_teacher_is_asked_in_its_own_way_and_never_sees_the_mark_of_a_synthetic_source(tmp_path, asked):
    student, tag = tiny.model(dropout=0), tiny.tokenizer().with_tags(["de", "fr"]).tag("de")
    changes, before, decoder = {
        "tag": ({}, [tag], {"language": torch.full((2,), tag)}),
        "forced": (
            {"tag_place": "after-start", "tags_reach_decoder": False},
            [],
            {"forced": torch.tensor([[2, tag]] * 2)},
        ),
        "prefix": (
            {"tags": {}, "prefixes": {"de": "red", "fr": "old"}},
            tiny.tokenizer().encode_source(["red"])[0][:-1],
            {},
        ),
    }[asked]
    teacher = multilingual(tiny.model(seed=1), **changes)
    teacher.save(tmp_path)
    marked = replace(BATCH, source=np.array([[300, 301, 302, 3], [2, 310, 1, 3]]), source_lengths=np.array([4, 4]))
    loss, _ = loss_of(student, "distillation", teacher=str(tmp_path), weight=1)(marked)
    framed = torch.cat([torch.tensor([before] * 2, dtype=torch.int64), SOURCE], 1)
    taught = logits(teacher.network.eval(), framed, **decoder)
    torch.testing.assert_close(loss, kl(taught, logits(student.network, torch.tensor(marked.source))))


def test_each_row_of_a_multilingual_student_gets_the_teachers_tag_for_its_language(tmp_path):
    student = multilingual(tiny.model(dropout=0))
    de, fr = student.tokenizer.tag("de"), student.tokenizer.tag("fr")
    teacher = multilingual(tiny.model(seed=1), tags={"de": fr, "fr": de})
    teacher.save(tmp_path)
    ours, theirs = (torch.cat([torch.tensor(tags)[:, None], SOURCE], 1) for tags in ([de, fr], [fr, de]))
    batch = replace(BATCH, source=ours.numpy(), source_lengths=np.array([5, 4]), language=np.array([de, fr]))
    loss, _ = loss_of(student, "distillation", teacher=str(tmp_path), weight=1)(batch)
    taught = logits(teacher.network.eval(), theirs, language=theirs[:, 0])
    torch.testing.assert_close(loss, kl(taught, logits(student.network, ours, language=ours[:, 0])))


def language_model(language):
    plugin = registry.find("language-model", "rnn-lm")
    sizes = plugin.options({"embedding": 8, "hidden": 8})
    return Model.create(plugin, sizes, tiny.tokenizer(), language=language, max_length=64)


def prompted():
    model = tiny.model()
    return replace(model, tokenizer=Tokenizer(replace(model.tokenizer.config, causal=True), model.tokenizer.files))


@pytest.mark.parametrize(
    ("student", "teacher", "message"),
    [
        (tiny.model, lambda: replace(tiny.model(), pairs=[("en", "fr")]), "cannot teach en-de. .* It knows: French"),
        (tiny.model, lambda: language_model("de"), "must be a model that translates"),
        (tiny.model, lambda: tiny.model("convs2s", max_positions=32), "Add `max_length=32`"),
        (tiny.model, prompted, "same prompt. Instead, use `zoo distill`"),
        (lambda: language_model("de"), tiny.model, "must be a language model"),
        (lambda: language_model("de"), lambda: language_model("en"), "Name one of 'de'"),
    ],
)
def test_a_teacher_that_does_not_fit_is_refused(tmp_path, student, teacher, message):
    teacher().save(tmp_path)
    with pytest.raises(ZooError, match=message):
        loss_of(student(), "distillation", teacher=str(tmp_path))
