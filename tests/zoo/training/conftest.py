import json
import logging
import signal

import pytest
import safetensors.torch

import tiny
import zoo
from zoo.training.learner import Learner


class Run:
    """A folder, and the arguments of a tiny run on a CPU that fills it. A call may add to them."""

    def __init__(self, folder, corpus):
        self.folder, self.state = folder, folder / "unfinished-run" / "state.safetensors"
        self.arguments = {"model": "transformer", "model_options": tiny.SIZES["transformer"], "steps": 6}
        self.arguments |= {"data": corpus, "pair": "en-de", "device": "cpu", "precision": "float32"}

    def __call__(self, **arguments):
        zoo.train(out=self.folder, **self.arguments | arguments)
        return self

    def stopped_at(self, step, **arguments):
        """Run until Ctrl-C is pressed during this step."""
        update = Learner.update

        def interrupted(learner, batches, at, rate):
            if at.step + 1 == step:
                signal.raise_signal(signal.SIGINT)
            return update(learner, batches, at, rate)

        with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Learner, "update", interrupted)
            self(**arguments)
        return self

    def words(self, *more):
        """The same run as arguments of `zoo train`, but for its duration."""
        where = ["--data", self.arguments["data"], "--pair", "en-de", "--out", str(self.folder)]
        return ["train", *tiny.flags(), *where, "--device", "cpu", "--precision", "float32", *map(str, more)]

    @property
    def bytes(self):
        return (self.folder / "model.safetensors").read_bytes()

    @property
    def weights(self):
        return safetensors.torch.load(self.bytes)

    @property
    def matrices(self):
        """Without the biases: that of attention's keys has no gradient, so AdamW moves it by rounding alone."""
        return {name: tensor for name, tensor in self.weights.items() if tensor.ndim > 1}

    @property
    def config(self):
        return json.loads((self.folder / "config.json").read_bytes())

    @property
    def record(self):
        return self.config["training"]

    @property
    def log(self):
        return [json.loads(line) for line in (self.folder / "log.jsonl").read_bytes().splitlines()]

    @property
    def files(self):
        return sorted(path.name for path in self.folder.iterdir())


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return tiny.corpus(tmp_path_factory.mktemp("corpus") / "words")


@pytest.fixture
def runs(tmp_path, corpus, caplog):
    caplog.set_level(logging.INFO, "zoo")
    return lambda name: Run(tmp_path / name, corpus)


@pytest.fixture
def run(runs):
    return runs("model")


@pytest.fixture
def other(runs):
    return runs("other")
