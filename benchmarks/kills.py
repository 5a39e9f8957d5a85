"""Kill `zoo train` at random moments, resume it, and compare the model with an unbroken run's, byte for byte.

python benchmarks/kills.py 100

A kill is SIGKILL, anywhere from the start of the command to its end. The run saves at every step, so many kills land
inside a save. A run is killed again and again until it finishes, and then a new one begins. Each command is a fork of
this process, which has imported torch already: a kill during that import would show nothing. Moments are
drawn in CPU time, so that they cover the whole run however busy the machine is.
"""

import argparse
import json
import math
import multiprocessing
import os
import random
import re
import shutil
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import torch._dynamo  # noqa: F401 - Optimizers import it when they are first made.

import zoo.training.api  # noqa: F401
from scale import generate
from zoo.cli import zoo as command

STEPS = 20
SIZES = "--model.layers 1 --model.width 32 --vocab-size 500 --batch-tokens 256"
SCHEDULE = f"--steps {STEPS} --save-every 1 --valid-every 5 --average 0.9"


def train(folder: Path, name: str, seconds: float = math.inf) -> tuple[bool, str]:
    """Run `zoo train` for up to `seconds` of CPU time. Returns whether it finished, and its standard error."""
    words = ["train", "--model", "transformer", *SIZES.split(), *SCHEDULE.split(), "--device", "cpu", "--resume"]
    words += ["--data", str(folder / "corpus"), "--pair", "xx-yy", "--out", str(folder / name)]
    with (folder / "messages").open("w+", encoding="utf-8") as messages:

        def run() -> None:
            os.dup2(messages.fileno(), sys.stderr.fileno())
            command(words)

        process = multiprocessing.get_context("fork").Process(target=run)
        process.start()
        watched = psutil.Process(process.pid)
        while process.is_alive() and sum(watched.cpu_times()[:2]) < seconds:
            process.join(0.01)
        process.kill()
        process.join()
        messages.seek(0)
        said = messages.read()
    if process.exitcode not in (0, -9):
        sys.exit(f"The command failed:\n{said}")
    return process.exitcode == 0, said


def outcome(model: Path) -> tuple[bytes, list[str], list[int]]:
    rows = map(json.loads, (model / "log.jsonl").read_bytes().splitlines())
    validated = [row["step"] for row in rows if "valid_perplexity" in row]
    return (model / "model.safetensors").read_bytes(), sorted(path.name for path in model.iterdir()), validated


def moment(model: Path, said: str) -> str:
    if any(model.glob("**/.*.partial")):
        return "while writing a file"
    return "in training" if re.search(r"resuming from step \d+", said) else "in preparation"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kills", type=int, nargs="?", default=100)
    parser.add_argument("--seed", type=int, default=0, help="of the moments")
    arguments = parser.parse_args()
    rng, kills, matches = random.Random(arguments.seed), Counter[str](), []
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        generate(folder / "corpus", 500)
        train(folder, "unbroken")
        seconds = os.times().children_user + os.times().children_system
        while kills.total() < arguments.kills:
            before, finished = kills.total(), False
            while not finished:
                limit = rng.uniform(0, seconds) if kills.total() < arguments.kills else math.inf
                finished, said = train(folder, "broken", limit)
                if not finished:
                    kills[moment(folder / "broken", said)] += 1
            if kills.total() > before:
                matches.append(outcome(folder / "broken") == outcome(folder / "unbroken"))
            shutil.rmtree(folder / "broken")
    print(f"{kills.total()} kills:", ", ".join(f"{count} {when}" for when, count in kills.most_common()))
    print(f"{sum(matches)} of the {len(matches)} runs that they hit ended byte for byte as the unbroken one")
    sys.exit(not all(matches))


if __name__ == "__main__":
    main()
