"""Looking n-grams up: in batches, a step at a time, and in arrays that are damaged."""

import pytest
import torch

import ngrams
from ngrams import Model
from zoo.state import reorder
from zoo_plugins.language_models import NgramOptions
from zoo_plugins.language_models.ngram.model import Ngram


@pytest.mark.parametrize("order", [1, 2, 3, 6])
def test_steps_of_reordered_beams_give_what_scoring_their_sentences_gives(order, device):
    model = Model.counted(ngrams.text(200, words=12), order=order)
    network, size = model.network.to(device), len(model.vocabulary)
    torch.manual_seed(0)
    history = torch.full((3, 4, 1), model.vocabulary.start, device=device)
    state = network.start(history[..., 0], 8)
    for position in torch.arange(8, device=device):
        found, state = network.step(history[..., -1], position, state)
        rows = history.flatten(0, 1).repeat_interleave(size, 0)
        target = torch.arange(size, device=device).repeat(12)[:, None].expand_as(rows)
        torch.testing.assert_close(found.flatten(), network.log_probs(rows, target)[:, -1])
        drawn = (found / 1.5).flatten(0, 1).softmax(-1).multinomial(1).view(3, 4, 1)  # Seen n-grams, and unseen.
        history, state = reorder((torch.cat([history, drawn], 2), state), torch.randint(4, (3, 4), device=device))


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("keys", lambda keys: keys.int(), "not those of an n-gram model"),
        ("keys", lambda keys: keys[:3], "not the vocabulary's 5 tokens"),
        ("keys", lambda keys: torch.cat([keys[:-2], keys[-2:].flip(0)]), "out of order"),
        ("keys", lambda keys: torch.cat([keys[:-1], keys[-1:] + 10**6]), "no context"),
        ("log_alphas", lambda values: values[:-1], "no probability"),
        ("log_gammas", lambda values: values / 0, "no probability"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(name, change, cause):
    model = Model.counted(["a b", "b a a"], order=3)
    arrays = model.network.state_dict()
    with pytest.raises(ValueError, match=cause):
        Ngram(NgramOptions(order=3), model.vocabulary, {**arrays, name: change(arrays[name])})
