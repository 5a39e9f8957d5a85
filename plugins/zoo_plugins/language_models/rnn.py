"""An LSTM language model (Zaremba et al. 2014, "Recurrent Neural Network Regularization").

    h = LSTM(embedding of the last token, h)        in each layer, with dropout on all but the recurrent connection
    p(next token) = softmax(E linear(h) + b)        E is the embedding matrix again (Press and Wolf 2017)

Unlike an n-gram's context, h has no fixed reach, and words with like embeddings share what is learned of either.
"""

from torch import Tensor, nn

from zoo.blocks import Dropout, Embedding, Generator, Recurrent
from zoo.language_model import NeuralModel
from zoo_plugins.language_models import RnnLmOptions

State = list[Tensor]  # For each layer, [batch, beams, 2 × hidden]: h and c


class RnnLm(NeuralModel[State]):
    replayable = True

    def __init__(self, options: RnnLmOptions, vocabulary: int) -> None:
        super().__init__(options, vocabulary)
        width, self.hidden = options.embedding, options.hidden
        self.embedding = Embedding(vocabulary, width)
        inputs = [width] + [self.hidden] * (options.layers - 1)
        self.layers = nn.ModuleList(Recurrent("lstm", size, self.hidden) for size in inputs)
        self.narrow = nn.Linear(self.hidden, width)
        self.dropout = Dropout(options.dropout)
        self.generator = Generator(width, vocabulary, tied=self.embedding, bias=True)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.dropout(self.embedding(tokens))  # [batch, length, embedding]
        for layer in self.layers:
            x = self.dropout(layer(x))
        return self.narrow(x)

    def start(self, tokens: Tensor, capacity: int) -> State:
        return [self.embedding.weight.new_zeros(*tokens.shape, 2 * self.hidden) for _ in self.layers]

    def step(self, tokens: Tensor, position: Tensor, state: State) -> tuple[Tensor, State]:
        x, after = self.embedding(tokens), []  # [batch, beams, embedding]
        for layer, before in zip(self.layers, state, strict=True):
            assert isinstance(layer, Recurrent)
            x, now = layer.step(x, before)
            after.append(now)
        return self.narrow(x), after
