"""`zoo train` for a language model that counts: one pass over all of the text, with nothing held out."""

import logging
import time
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from tempfile import TemporaryFile

from zoo import registry
from zoo.corpora.monolingual import Alone, read_text
from zoo.engine.predictor import Predictor
from zoo.errors import ZooError
from zoo.models.folder import Model, vocabulary_of
from zoo.models.opening import borrow
from zoo.models.output import Output
from zoo.runtime import Runtime
from zoo.text.tokenizers.tokenizer import Tokenizer
from zoo.text.tokenizers.words import Words
from zoo.training.data.counted import Text
from zoo.training.request import Request
from zoo.training.settings import PRESETS

log = logging.getLogger(__name__)


def count(request: Request, output: Output) -> None:
    """Count the text, and write the model to `output`. Nothing is saved on the way, so a stopped run starts again."""
    started, plugin, language = time.monotonic(), request.plugin, request.pairs[0]
    assert isinstance(language, Alone)
    options = plugin.options(request.model_options)
    earlier = Model.load(output.start) if output.start and output.holds_progress else None
    if earlier:
        request.require_same_options(earlier, output.folder)
    borrowed = None if request.vocab is None else borrow(request.vocab, words=True)

    def read(names: Sequence[str]) -> list[Iterator[str]]:
        return [read_text(name, language, encoding=request.encoding, columns=request.columns) for name in names]

    valid = [line for lines in read(request.valid) for line in lines]
    if request.valid and not valid:
        raise ZooError(f"There is no sentence in {', '.join(request.valid)}. Check that it is the right file.")
    try:
        with TemporaryFile(dir=output.work) as file:
            text = Text(file, (line for lines in read(request.data) for line in lines))
            if earlier:
                request.require_same_text(earlier, text.fingerprint, output.folder)
                log.info("The run has finished already.")
                return
            if not text.count:
                raise ZooError(f"There is no sentence in {', '.join(request.data)}. Check that it is the right file.")
            tokenizer = borrowed or _learn(request, text)
            ids, lengths = text.ids(tokenizer)
    except OSError as error:
        raise ZooError(f"Cannot write the prepared data to {output.work}: {error.strerror}.") from error

    unit, size = "words" if isinstance(tokenizer, Words) else "pieces", tokenizer.config.size
    log.info(f"Counting {len(ids):,} {unit} in {text.count:,} sentences, with a vocabulary of {size:,}")
    arrays = plugin.load().count(options, vocabulary_of(tokenizer), ids, lengths)
    model = Model.counted(plugin, options, tokenizer, arrays, language=language.target)
    seconds = time.monotonic() - started
    model.training = {
        **request.record(model),
        "settings": {},
        "text": text.fingerprint,
        "version": version("nmt-zoo"),
        "finished": {"seconds": round(seconds), "tokens": len(ids) + text.count},
    }
    output.write(model)
    log.info(f"Built {registry.shortest_name(plugin)} in {seconds:,.1f} s.")
    if valid:
        perplexity = Predictor(model, Runtime.choose("cpu", "auto", "auto")).perplexity(valid).per_piece
        log.info(f"validation perplexity {perplexity:.2f}")


def _learn(request: Request, text: Text) -> Tokenizer:
    settings = request.build_settings()
    if settings.unit == "words":
        return text.words(settings.vocab_size)
    return text.pieces(settings.vocab_size or PRESETS["tiny"]["vocab_size"])
