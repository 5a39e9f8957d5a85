"""The searches against what is worked out exactly, on a model of three words whose every sentence can be listed."""

import itertools
import math
from collections import Counter
from types import SimpleNamespace

import pytest
import torch

from zoo import ZooError, registry
from zoo.architecture import Architecture, Source
from zoo.blocks import Generator
from zoo.search.stepper import Rules, Stepper
from zoo.text.tokenizers.tokenizer import TokenizerConfig

START, END, WORDS, SIZE = 2, 3, (4, 5, 6), 7
TOKENIZER = SimpleNamespace(
    config=TokenizerConfig(size=SIZE), unwritable=[0, 1, START], blank=[], closing=[], other_ends=[]
)
ROWS = 10007
LOGITS = 1.5 * torch.randn(ROWS, SIZE, generator=torch.Generator().manual_seed(0))
LOG_PROBS = LOGITS.double().log_softmax(1).tolist()
LIMITS = [5, 2, 4, 5, 3, 5, 4, 5]


class Table(Architecture):
    """The logits are a row of LOGITS, chosen by the source's one token and the whole prefix."""

    def __init__(self):
        super().__init__(None, SIZE)
        self.generator, self.steps = Generator(SIZE, SIZE), 0
        torch.nn.init.eye_(self.generator.projection.weight)

    def encode(self, source):
        return source.tokens

    def decode(self, target, memory):
        raise NotImplementedError

    def start(self, memory, beams, capacity):
        return memory.expand(-1, beams)

    def step(self, tokens, position, memory, state):
        self.steps += 1
        rows = (state * SIZE + tokens) % ROWS
        return LOGITS[rows], rows


def allowed(sentence, prefix, limit):
    """The log-probability of each token that may follow."""
    row = sentence
    for token in (START, *prefix):
        row = (row * SIZE + token) % ROWS
    tokens = [END] if len(prefix) + 1 == limit else [*WORDS, END] if prefix else WORDS
    return {token: LOG_PROBS[row][token] for token in tokens}


def every_translation(sentence, limit):
    """Each one's log-probability."""
    return {
        words: sum(allowed(sentence, words[:place], limit)[token] for place, token in enumerate((*words, END)))
        for length in range(1, limit)
        for words in itertools.product(WORDS, repeat=length)
    }


@torch.inference_mode()
def run(name, *, limits=LIMITS, sentences=None, seeds=None, n_best=1, network=None, **options):
    plugin = registry.find("search", name)
    tokens = torch.tensor(sentences or range(len(limits)))[:, None]
    rules, seeds = Rules.of(TOKENIZER, tokens.device), seeds or list(range(len(limits)))
    stepper = Stepper(network or Table(), Source(tokens, tokens < 0), rules, limits, seeds, n_best)
    found = plugin.load()(plugin.options(options)).run(stepper)
    return [[(tuple(each.tokens), each.score) for each in hypotheses] for hypotheses in found]


def about(hypotheses):
    return [(tokens, pytest.approx(score, rel=1e-5)) for tokens, score in hypotheses]


def test_greedy_search_takes_the_likeliest_allowed_token_at_each_step():
    for sentence, found in enumerate(run("greedy", limits=[9] * 20)):
        written = ()
        while END not in written:
            options = allowed(sentence, written, 9)
            written += (max(options, key=options.get),)
        total = sum(allowed(sentence, written[:place], 9)[token] for place, token in enumerate(written))
        assert found == about([(written[:-1], total)])


@pytest.mark.parametrize("alpha", [0, 1, 3])
def test_a_beam_of_one_that_stops_at_first_k_is_greedy_search(alpha):
    limits = [12, 3, 7] * 20
    beam, greedy = run("beam", limits=limits, size=1, stop="first-k", alpha=alpha), run("greedy", limits=limits)
    for [found], [(tokens, log_prob)] in zip(beam, greedy, strict=True):
        assert [found] == about([(tokens, log_prob / ((2 + len(tokens)) / 6) ** alpha)])


@pytest.mark.parametrize("n_best", [1, 7])
@pytest.mark.parametrize("alpha", [-1, 0, 0.6, 1, 3])
def test_wide_beam_finds_what_exhaustive_search_finds(alpha, n_best):
    for sentence, found in enumerate(run("beam", size=4 * 3**3, alpha=alpha, beta=2, n_best=n_best)):
        scores = {
            words: log_prob / ((1 + len(words) + 1) / (1 + 2)) ** alpha
            for words, log_prob in every_translation(sentence, LIMITS[sentence]).items()
        }
        assert found == about(Counter(scores).most_common(n_best))


def plain_beam_search(sentence, limit, size, alpha, first_k, margin=math.inf):
    """With lists, and with no early stop but first-k."""
    live, finished = [((), 0.0)], []
    while live and not (first_k and len(finished) >= size):
        longer = [
            ((*words, token), total + log_prob)
            for words, total in live
            for token, log_prob in allowed(sentence, words, limit).items()
        ]
        longer.sort(key=lambda each: -each[1])
        finished += [(w[:-1], total / ((1 + len(w)) / 6) ** alpha) for w, total in longer[:size] if w[-1] == END]
        live = [(words, total) for words, total in longer if words[-1] != END and total >= longer[0][1] - margin][:size]
    return sorted(finished, key=lambda each: -each[1])


@pytest.mark.parametrize("stop", ["exact", "first-k"])
@pytest.mark.parametrize("alpha", [-1, 0, 1, 2.5])
def test_a_narrow_beam_finds_what_a_plain_implementation_finds(alpha, stop):
    limits = [14, 2, 6, 10] * 8
    for sentence, found in enumerate(run("beam", limits=limits, size=3, n_best=2, alpha=alpha, stop=stop)):
        assert found == about(plain_beam_search(sentence, limits[sentence], 3, alpha, stop == "first-k")[:2])


@pytest.mark.parametrize("stop", ["exact", "first-k"])
@pytest.mark.parametrize("margin", [0, 1])
def test_a_margin_drops_the_hypotheses_that_fall_further_behind_the_best(margin, stop):
    limits = [14, 2, 6, 10] * 8
    pruned = run("beam", limits=limits, size=3, n_best=2, margin=margin, stop=stop)
    assert pruned != run("beam", limits=limits, size=3, n_best=2, stop=stop)
    for sentence, found in enumerate(pruned):
        assert found == about(plain_beam_search(sentence, limits[sentence], 3, 1, stop == "first-k", margin)[:2])


def test_the_exact_stop_comes_long_before_the_limit():
    network = Table()
    run("beam", limits=[200] * 4, alpha=0, network=network)
    assert network.steps < 20


def test_beta_only_scales_scores():
    low, high = (run("beam", limits=[10] * 20, n_best=4, alpha=1.5, beta=beta) for beta in (0, 20))
    assert high == [about((tokens, score * 21**1.5) for tokens, score in found) for found in low]


def test_a_larger_alpha_gives_longer_translations():
    lengths = [sum(len(found[0][0]) for found in run("beam", limits=[10] * 20, alpha=alpha)) for alpha in (0, 1, 2)]
    assert lengths[0] < lengths[1] < lengths[2]


def chance(sentence, words, limit, temperature=1, top_k=None, top_p=1):
    product = 1.0
    for place, token in enumerate((*words, END)):
        weights = Counter({t: math.exp(p / temperature) for t, p in allowed(sentence, words[:place], limit).items()})
        ranked, kept = weights.most_common(top_k), {}
        for candidate, weight in ranked:
            if sum(kept.values()) < top_p * sum(weight for _, weight in ranked):
                kept[candidate] = weight
        product *= kept.get(token, 0) / sum(kept.values())
    return product


@pytest.mark.parametrize("shape", [(20000, 1), (1, 20000), (200, 100)], ids=["by seed", "by sample", "by both"])
@pytest.mark.parametrize(
    "options",
    [{}, {"temperature": 0.6}, {"top_k": 2}, {"top_p": 0.8}, {"temperature": 2, "top_k": 3, "top_p": 0.7}],
    ids=str,
)
def test_samples_follow_the_models_distribution(options, shape):
    (lines, n_best), sentence = shape, 5
    found = run("sampling", limits=[4] * lines, sentences=[sentence] * lines, n_best=n_best, **options)
    counts = Counter(tokens for samples in found for tokens, _ in samples)
    expected = {words: 20000 * chance(sentence, words, 4, **options) for words in every_translation(sentence, 4)}
    assert counts.total() == pytest.approx(sum(expected.values()))
    assert sum(mean > 200 for mean in expected.values()) >= 4  # Or else there would be little to see.
    for words, mean in expected.items():
        assert abs(counts[words] - mean) <= (4 * mean**0.5 + 2 if mean else 0), words


def test_a_sample_is_scored_with_the_models_own_log_probability():
    for sentence, found in enumerate(run("sampling", n_best=5, temperature=3, top_k=3)):
        log_probs = every_translation(sentence, LIMITS[sentence])
        assert found == about((tokens, log_probs[tokens]) for tokens, _ in found)


@pytest.mark.parametrize("options", [{"top_k": 1}, {"top_p": 0}, {"temperature": 0.001}], ids=str)
def test_sampling_with_no_freedom_is_greedy_search(options):
    assert run("sampling", **options) == [about(found) for found in run("greedy")]


def test_top_k_may_be_larger_than_the_vocabulary():
    assert run("sampling", n_best=3, top_k=1000) == [about(found) for found in run("sampling", n_best=3)]


@pytest.mark.parametrize(("name", "mend"), [("greedy", 'search="beam"'), ("beam", r'search_options\["size"\]=9')])
def test_asking_for_more_hypotheses_than_a_search_has_names_the_mend(name, mend):
    with pytest.raises(ZooError, match=mend):
        run(name, n_best=9)
