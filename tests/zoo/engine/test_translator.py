import itertools
import math
import re
from dataclasses import replace

import pytest
import torch

import tiny
import zoo
from zoo import registry
from zoo.architecture import Source
from zoo.models.folder import Model
from zoo.runtime import Runtime
from zoo.search import Hypothesis, Search
from zoo.text.spans import kept_texts
from zoo.text.tokenizers.tokenizer import Tokenizer
from zoo.text.windows import LINES
from zoo.translation.options import TranslateOptions

SEARCHES = ["greedy", "beam", "sampling"]


@pytest.fixture(scope="module")
def translator(untrained):
    return zoo.load(untrained, precision="float32")


def favouring(*pieces):
    """A translator whose model would rather write these pieces than any other, the first above all."""
    model = tiny.model(generator_bias=True)
    with torch.no_grad():
        for rank, piece in enumerate(pieces):
            model.network.generator.projection.bias[model.tokenizer.pieces.index(piece)] = 100 - 10 * rank
    return tiny.translator(model, Runtime.choose("cpu", "auto", "auto"))


@pytest.mark.parametrize("search", ["greedy", "beam"])
def test_lines_come_back_in_order_and_only_blank_ones_are_blank(translator, search):
    lines = ["old red dog sings", "", "cat", " \t", "\u200b", "blue bird sleeps", "."]
    together = translator.translate(lines, search, max_length=8)
    assert together == [translator.translate([line], search, max_length=8)[0] for line in lines]
    assert [bool(line) for line in together] == [True, False, True, False, True, True, True]


def test_a_line_or_a_sentence_without_letters_passes_through_unchanged():
    lines = ["42", "---", "\u200b", " 1\t2 ", "🐶 3.5%", "{name}: %d"]
    translator = favouring("▁Hund")
    assert translator.translate(lines) == lines
    assert translator.translate(["dog! 42."], "greedy", max_length=2) == ["Hund 42."]


def test_a_model_of_numbers_alone_is_given_its_numbers():
    digits = Tokenizer.learn([" ".join(str(n**7)) for n in range(200)], 320)
    plugin = registry.find("architecture", "transformer")
    model = Model.create(plugin, plugin.options(tiny.SIZES["transformer"]), digits, max_length=64)
    (result,) = tiny.translator(model, Runtime.choose("cpu", "auto", "auto")).stream(["3 1 2"], max_length=3)
    assert result.segments[0].hypotheses[0].score < 0


def test_a_line_break_inside_a_line_is_kept():
    lines = ["dog\ncat", "dog\r\n\r\ncat\n", "dog\u2028cat"]
    expected = ["Hund\nHund", "Hund\r\n\r\nHund", "Hund"]
    assert favouring("▁Hund").translate(lines, "greedy", max_length=2, split=False) == expected


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("Привет мир", "cannot read 100%"),
        ("개가 달린다", "cannot read"),
        ("<2fr> dog", "target language"),
        (">>fra<< dog", "target language"),
    ],
)
def test_text_that_the_model_will_not_understand_is_reported_with_its_line(translator, caplog, line, warning):
    translator.translate(["red dog", line], "greedy", max_length=3)
    assert [message[:7] for message in caplog.messages if warning in message] == ["Line 2:"]


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("piece", ["</s>", "▁", "<0x0A>", "<0x0D>", "<0x20>", "<unk>", "<pad>", "<tag0>"])
def test_no_model_can_make_a_line_blank_or_break_it(search, piece):
    (translation,) = favouring(piece, "▁Hund").translate(["dog"], search, max_length=5)
    assert set(translation.split(" ")) == {"Hund"}


def test_the_length_limit_follows_the_source_and_is_reported_with_the_line(caplog):
    translations = favouring("▁Hund").translate(["", "dog", "dog cat bird"], "greedy")
    # Twice the source with its end, and ten more, of which one is the translation's own end.
    assert [len(line.split()) for line in translations] == [0, 2 * 2 + 9, 2 * 4 + 9]
    assert [message.split(":")[0] for message in caplog.messages] == ["Line 2", "Line 3"]


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["Dr. Dog paid $3.50 for it.", "Did the cat sleep?", "Yes!"]),
        ("ko", ["고양이가 잔다.", "개는 어디에 있나요?"]),
        ("tlh-Latn", ["One thing is here.", "Another is there."]),
    ],
)
def test_a_paragraph_is_translated_sentence_by_sentence(language, sentences):
    model = tiny.model()
    model.pairs, model.max_length = [(language, "de")], 256
    translator = tiny.translator(model, Runtime.choose("cpu", "auto", "auto"))
    (split,) = translator.stream([" ".join(sentences)], "greedy", max_length=4)
    (whole,) = translator.stream([" ".join(sentences)], "greedy", max_length=4, split=False)
    assert [segment.source for segment in split.segments] == sentences
    assert split.translation == " ".join(translator.translate(sentences, "greedy", max_length=4))
    assert [segment.source for segment in whole.segments] == [" ".join(sentences)]


@pytest.mark.parametrize("line", ["old dog sings, " * 60, "qxzj" * 15, "가" * 100])
def test_a_sentence_too_long_for_the_model_is_translated_in_parts_and_none_is_lost(translator, line):
    (result,) = translator.stream([line], "greedy", max_length=3, split=False, protect=False)
    parts = [segment.source for segment in result.segments]
    assert "".join(parts).replace(" ", "") == line.replace(" ", "")
    assert max(map(len, tiny.tokenizer().encode_source(parts))) <= 64


def test_input_is_read_only_a_window_ahead(translator):
    read = itertools.count()
    next(translator.stream("" for _ in read))
    assert next(read) <= 2 * LINES


def test_a_seed_decides_the_samples_and_equal_lines_get_different_ones(translator):
    first, again, other = (translator.translate(["dog"] * 4, "sampling", seed=n, max_length=8) for n in (1, 1, 2))
    assert first == again != other
    assert len(set(first)) > 1


def test_perplexity_is_the_exponential_of_the_mean_loss_of_each_piece(translator):
    model, losses = tiny.model(), []
    sources, targets = zip(*tiny.pairs(5), strict=True)
    for source, target in zip(
        model.tokenizer.encode_source(sources), model.tokenizer.encode_target(targets), strict=True
    ):
        tokens, forced = torch.tensor([source]), torch.tensor([[model.tokenizer.config.start, *target[:-1]]])
        logits = model.network.generator(model.network.eval()(Source(tokens, tokens < 0), forced))
        losses += (-logits[0].log_softmax(-1)[range(len(target)), target]).tolist()
    assert translator.perplexity(sources, targets) == pytest.approx(math.exp(sum(losses) / len(losses)), rel=1e-4)


def test_one_string_is_not_taken_for_a_list_of_characters(translator):
    with pytest.raises(zoo.ZooError, match="list of lines"):
        translator.translate("red dog")


@pytest.fixture(scope="module")
def roomy():
    return tiny.translator(replace(tiny.model(), max_length=200), Runtime.choose("cpu", "torch", "float32"))


@pytest.mark.parametrize("search", ["greedy", "beam", "sampling"])
def test_an_untrained_model_keeps_everything_in_every_hypothesis(roomy, search):
    line = "The <b>dog</b> of %s sees %d birds at https://example.org."
    arguments = {"markup": "html", "glossary": {"birds": "Spatzen"}, "max_length": 6}
    (result,) = roomy.stream([line], search, n_best=1 if search == "greedy" else 2, **arguments)
    assert re.findall("</?b>", result.translation) == ["<b>", "</b>"]
    for hypothesis in result.segments[0].hypotheses:
        assert [span for span in kept_texts(hypothesis.text) if span[0] == "%"] == ["%s", "%d"]
        assert hypothesis.text.count("Spatzen") == hypothesis.text.count("https://example.org") == 1
    assert "forced" in [warning.kind for warning in result.warnings]


def test_a_search_sees_each_sentence_s_constraints_and_can_write_them(roomy, monkeypatch):
    class Obedient(Search):
        def run(self, stepper):
            return [[Hypothesis(own[own >= 0].tolist() or [100], 0.0)] for own in stepper.constraints]

    monkeypatch.setattr(registry.Plugin, "load", lambda _: Obedient)
    results = list(roomy.stream(["old dog and {x}", "a dog", "red cat"], batch_size=7, glossary={"dog": "alter Köter"}))
    assert [result.translation for result in results[:2]] == ["alter Köter {x}", "alter Köter"]
    assert "Köter" not in results[2].translation
    assert not any(warning.kind == "forced" for result in results for warning in result.warnings)


def test_only_words_that_the_vocabulary_cannot_spell_are_kept_from_the_model(roomy):
    text = "Übung’s Łódź, 철수 and m²"
    alphabet = roomy.router.route(TranslateOptions()).engine.alphabet
    assert [text[start:end] for start, end in alphabet.unspellable(text, 0, len(text))] == ["Łódź", "철수", "m²"]
