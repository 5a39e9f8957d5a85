from functools import cache

import pytest

import checkpoints
import families
import zoo


def save_nllb(folder):
    """With a `tokenizer.json`, as it is published. transformers finds the languages only there."""
    from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES, NllbTokenizer

    families.save_fairseq(folder, "nllb")
    NllbTokenizer.from_pretrained(folder, extra_special_tokens=FAIRSEQ_LANGUAGE_CODES).save_pretrained(folder)


_SAVERS = {
    "nllb": save_nllb,
    "t5": checkpoints.save_t5,
    "t5-1.1": lambda folder: checkpoints.save_t5(folder, feed_forward_proj="gated-gelu", tie_word_embeddings=False),
    "marian": lambda folder: checkpoints.save_marian(folder, encoder_ffn_dim=32, decoder_ffn_dim=32),
    "marian-tags": lambda folder: checkpoints.save_marian(folder, tags=("fra", "deu")),
    "marian-separate": lambda folder: checkpoints.save_marian(folder, separate=True),
    "llama": families.save_causal,
    "qwen2-base": lambda folder: families.save_causal(folder, "qwen2", chat=None, tie_word_embeddings=True),
    "qwen3": lambda folder: families.save_causal(folder, "qwen3", head_dim=16),
}


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """A function from a family to the folder of a small random model of it, as transformers saves one."""

    @cache
    def save(family):
        folder = tmp_path_factory.mktemp(family)
        _SAVERS[family](folder) if family in _SAVERS else families.save_fairseq(folder, family)
        return folder

    return save


@pytest.fixture(scope="session")
def fine_tune(word_corpus):
    """A function that changes every weight of the model `init` a little, and returns the new model's folder."""

    def train(init, out, **more):
        settings = {"data": word_corpus, "pair": "en-de", "steps": 2, "warmup": 1, "batch_tokens": 100}
        return zoo.train(init=init, out=out, precision="float32", **{**settings, "learning_rate": 0.01, **more})

    return train


@pytest.fixture(scope="session")
def fine_tuned(tmp_path_factory, checkpoint, fine_tune):
    """A function from a family to the folder of its `checkpoint`, fine-tuned."""
    return cache(lambda family: fine_tune(checkpoint(family), tmp_path_factory.mktemp("tuned")))
