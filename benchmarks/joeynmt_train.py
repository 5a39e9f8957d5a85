"""Train JoeyNMT for a fixed time, then translate greedily. This runs in JoeyNMT's own environment.

python joeynmt_train.py CONFIG.json SECONDS MAX_LENGTH RESULT.json
"""

import json
import sys
import time
from importlib.metadata import version
from pathlib import Path
from threading import Timer

import torch
from joeynmt.config import parse_global_args
from joeynmt.prediction import prepare
from joeynmt.search import search
from joeynmt.training import TrainManager


def main(config, seconds, max_length, result):
    args = parse_global_args(json.loads(Path(config).read_text(encoding="utf-8")), rank=0, mode="train")
    model, train, valid, _ = prepare(args, rank=0, mode="train")
    trainer = TrainManager(0, model, args.model_dir, args.device, autocast=args.autocast, train_args=args.train)

    Timer(float(seconds), setattr, (trainer.stats, "is_max_update", True)).start()  # It has no time limit of its own.
    started = time.perf_counter()
    trainer.train_and_validate(train, valid)
    taken = time.perf_counter() - started

    translations, pieces = [], valid.tokenizer[valid.trg_lang].spm
    ids = {"eos_index": model.eos_index, "pad_index": model.pad_index}
    with torch.no_grad():
        for batch in valid.make_iter(batch_size=32, shuffle=False, device=args.device, **ids):
            tokens = search(model.eval(), batch, int(max_length), beam_size=1, beam_alpha=-1, autocast=args.autocast)[0]
            translations += map(pieces.decode_pieces, model.trg_vocab.arrays_to_sentences(tokens))
    figures = {
        "version": version("joeynmt"),
        "weights": sum(parameter.numel() for parameter in model.parameters()),
        "tokens": trainer.stats.total_tokens,
        "seconds": taken,
        "translations": translations,
    }
    Path(result).write_text(json.dumps(figures), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
