import pytest

import tiny
import zoo
from zoo.engine.runner import Decoder
from zoo.runtime import Runtime
from zoo.search import Hypothesis


@pytest.fixture(scope="session")
def roomy():
    model = tiny.model()
    model.max_length = 200
    return zoo.Translator(model, Runtime.choose("cpu", "torch", "float32"))


@pytest.fixture
def scripted(roomy, monkeypatch):
    """Makes a translator whose search writes `script(sentence)`, and gives it with a list of the sentences it reads.

    Its attention is an untrained model's, so only the words that stand on both sides align.
    """
    tokenizer = tiny.tokenizer()

    def make(script):
        def run(self, network, rules, source, tasks, groups, progress):
            read.extend(texts := [tokenizer.decode(task.tokens) for task in tasks])
            written = tokenizer.encode_target([script(text) for text in texts])
            return {index: [Hypothesis(ids[:-1], -1.0)] for index, ids in enumerate(written)}

        read = []
        monkeypatch.setattr(Decoder, "run", run)
        return roomy, read

    return make
