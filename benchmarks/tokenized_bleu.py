"""Lowercased, tokenized BLEU of German, which is what papers on Multi30k report.

python benchmarks/tokenized_bleu.py TRANSLATIONS REFERENCES
"""

import sys
from pathlib import Path

import sacrebleu
from sacremoses import MosesPunctNormalizer, MosesTokenizer

from zoo.text.lines import read_lines


def tokenized(lines):
    """The lines lowercased, normalized and tokenized, as Multi30k's `lc.norm.tok` files were."""
    normalizer, tokenizer = MosesPunctNormalizer("de"), MosesTokenizer("de")
    return [tokenizer.tokenize(normalizer.normalize(line.lower()), return_str=True) for line in lines]


def tokenized_bleu(translations, references):
    """The lowercased, tokenized BLEU of translations against references, both given as untokenized lines."""
    return sacrebleu.corpus_bleu(tokenized(translations), [tokenized(references)], tokenize="none", force=True).score


if __name__ == "__main__":
    print(f"{tokenized_bleu(*(list(read_lines(Path(name))) for name in sys.argv[1:])):.2f}")
