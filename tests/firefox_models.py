"""Tiny folders of Firefox's files, with vocabularies made as Mozilla makes them."""

import gzip
import io
import tempfile
from functools import cache
from itertools import islice, product
from pathlib import Path
from string import ascii_lowercase

import torch
from sentencepiece import SentencePieceTrainer
from sentencepiece.sentencepiece_model_pb2 import ModelProto

import tiny
import zoo
from zoo import registry
from zoo.models.folder import Model
from zoo.text.tokenizers.tokenizer import Tokenizer, TokenizerConfig

SIZES = {"layers": 1, "width": 64, "heads": 2, "feed_forward": 64, "dropout": 0}


@cache
def learn(sentences, size):
    """A unigram model of at most `size` pieces."""
    SentencePieceTrainer.train(
        sentence_iterator=iter(sentences),
        model_writer=(written := io.BytesIO()),
        vocab_size=size,
        hard_vocab_limit=False,
        byte_fallback=True,
        user_defined_symbols=["__source__", "__target__"],
        eos_id=0,
        unk_id=1,
        bos_id=-1,
        minloglevel=2,
    )
    return written.getvalue()


def with_vocabularies(vocabularies, sizes, seed=0):
    """A `transformer-ssru` with random weights, and one vocabulary or the source's and the target's."""
    files = {f"{side}.spm": content for side, content in zip(("source", "target"), vocabularies, strict=False)}
    size = max(len(ModelProto.FromString(content).pieces) for content in vocabularies)
    config = TokenizerConfig(size=size, source_file=min(files), target_file=max(files), pad=0, start=0, end=0)
    torch.manual_seed(seed)
    plugin = registry.find("architecture", "transformer-ssru")
    options = plugin.options({"tied": len(files) == 1, **sizes})
    return Model.create(plugin, options, Tokenizer(config, files), max_length=64)


def model(split=False, seed=0):
    """A tiny one, whose pieces are those of `tiny.pairs`."""
    english, german = zip(*tiny.pairs(200), strict=True)
    texts = [english, german] if split else [english + german]
    return with_vocabularies([learn(text, 400) for text in texts], SIZES, seed)


def shaped(sizes, pieces):
    """One of any sizes, whose vocabulary is filled up to this many pieces with made-up words."""
    vocabulary = ModelProto.FromString(model().tokenizer.files["source.spm"])
    for letters in islice(product(ascii_lowercase, repeat=4), pieces - len(vocabulary.pieces)):
        vocabulary.pieces.add(piece="\u2581q" + "".join(letters), score=-10)
    return with_vocabularies([vocabulary.SerializeToString()], sizes)


def write(folder, pair="ko-en", *, of=None, split=False, seed=0, precision="int8", gzipped=False):
    """Make `folder`, with model.koen.intgemm.alphas.bin, vocab.koen.spm and metadata.json, and return it.

    The weights are random, or those `of` a model or a folder, such as `learned("transformer-ssru")`.
    """
    made = of if isinstance(of, Model) else Model.load(of) if of else model(split, seed)
    made.pairs, made.training = [tuple(pair.split("-") if isinstance(pair, str) else pair)], {}
    with tempfile.TemporaryDirectory() as scratch:
        made.save(Path(scratch))
        zoo.export(scratch, folder, "firefox", format_options={"precision": precision})
    (folder / "README.md").unlink()
    for file in [*folder.glob("*.bin"), *folder.glob("*.spm")] if gzipped else []:
        file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes(), 1))
        file.unlink()
    return folder
