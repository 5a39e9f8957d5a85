"""What `zoo train --lora` gains beside full fine-tuning, and how much memory it takes.

python benchmarks/adapters.py gain
python benchmarks/adapters.py memory

`gain` fine-tunes t5-small both ways on Multi30k's first 2,000 pairs, and scores each model on `val`. `memory` adapts
random weights in the shape of NLLB's 600M model, on made-up sentences of 5 to 50 words. It needs 6 GB of disk.
"""

import argparse
import random
import sys
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import sacrebleu

import zoo
from family_engines import Nllb
from scale import measure
from zoo.corpora import open_corpus, parse_pair

T5, PAIRS, HELD_OUT = "google-t5/t5-small", 2000, 100


def written(path: Path, pairs: list[tuple[str, str]], languages: tuple[str, str] = ("en", "de")) -> str:
    """Write the pairs as two files, and return their prefix."""
    for language, lines in zip(languages, zip(*pairs, strict=True), strict=True):
        path.with_suffix(f".{language}").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return str(path)


def gain(folder: Path, arguments: argparse.Namespace) -> None:
    pairs = list(islice(open_corpus("multi30k:train").read(parse_pair("en-de")), PAIRS + HELD_OUT))
    text = {"data": written(folder / "train", pairs[:PAIRS]), "valid": written(folder / "valid", pairs[PAIRS:])}
    sources, references = zip(*open_corpus("multi30k:val").read(parse_pair("en-de")), strict=True)

    def bleu(name: str, model: str | Path) -> float:
        score = sacrebleu.corpus_bleu(zoo.load(model).translate(list(sources), to="de"), [references]).score
        print(f"{name}: BLEU {score:.2f}", flush=True)
        return score

    def trained(name: str, **settings: float) -> float:
        return bleu(name, zoo.train(init=T5, **text, pair="en-de", epochs=2, out=folder / name, **settings))

    before, low_rank = bleu("t5-small", T5), trained("lora", lora=arguments.rank)
    full = trained("full", learning_rate=arguments.full_rate, label_smoothing=0)
    print(f"--lora {arguments.rank} gains {(low_rank - before) / (full - before):.0%} of what full fine-tuning gains")


def memory(folder: Path, arguments: argparse.Namespace) -> None:
    nllb, rng = Nllb(folder, tiny=False), random.Random(0)
    lengths = [rng.randint(5, 50) for _ in range(3020)]  # With fewer, batches would be smaller than the default.
    pairs = [(" ".join(rng.choices(nllb.words, k=n)), " ".join(rng.choices(nllb.words, k=n))) for n in lengths]
    data, valid = (
        written(folder / "train", pairs[20:], ("ko", "en")),
        written(folder / "valid", pairs[:20], ("ko", "en")),
    )
    words = ["--init", nllb.folder, "--lora", arguments.rank, "--data", data, "--valid", valid, "--pair", "ko-en"]
    words += ["--steps", arguments.steps, "--save-every", 1, "--device", "cpu", "--out", folder / "adapted"]
    _, cpu, peak = measure([sys.executable, "-m", "zoo", "train", *map(str, words)])
    print(f"{arguments.steps} steps: {cpu:.0f} s of CPU time, peak memory {peak / 1e6:,.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figure", choices=["gain", "memory"])
    parser.add_argument("--rank", type=int, default=8)
    parser.add_argument("--full-rate", type=float, default=0.0003, help="the learning rate of full fine-tuning")
    parser.add_argument("--steps", type=int, default=2, help="updates for which memory is measured")
    parser.add_argument("--scratch", type=Path, help="where to write")
    arguments = parser.parse_args()
    with TemporaryDirectory(dir=arguments.scratch) as folder:
        {"gain": gain, "memory": memory}[arguments.figure](Path(folder), arguments)


if __name__ == "__main__":
    main()
