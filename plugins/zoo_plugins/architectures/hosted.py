"""Models that transformers runs, behind the contract of an architecture. Their features are their logits."""

import inspect
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from zoo import ZooError
from zoo.architecture import Architecture, InPlace, Source

_HEADS = ("CausalLM", "Generation", "LMHeadModel")
_BIDIRECTIONAL = ("cpmant", "paligemma", "xlm", "xlnet")
# With a cache, these give other logits than without one, once prompts are padded and beams reordered.
_UNCACHED = re.compile(r"git|kosmos-2\.5|minimax|mistral_large4|camembert|data2vec-text|(xlm-)?roberta.*")
_OVERFLOWING = re.compile("gemma[2-9]|t5gemma|glm4")  # They were trained in bfloat16, and use its range.


class Unsupported(ValueError):
    """A checkpoint that is whole, but no model of text. The message is a clause that says why."""


def classes(settings: Mapping[str, Any]) -> tuple[Any, Any]:
    """transformers' configuration for a `config.json`, and its own class that writes text with it."""
    if (family := settings["model_type"]) not in transformers.CONFIG_MAPPING:
        raise Unsupported(
            f"transformers {transformers.__version__} does not know it, though a later version may. "
            "A repository's own code is never run"
        )
    with _calling(family):
        config_class = transformers.CONFIG_MAPPING[family]
        seq2seq, causal, with_images = (
            getattr(transformers, f"MODEL_FOR_{task}_MAPPING").get(config_class, None)
            for task in ("SEQ_TO_SEQ_CAUSAL_LM", "CAUSAL_LM", "IMAGE_TEXT_TO_TEXT")
        )
        # Attention may be named by the address of a kernel to download, and a name with an underscore is private.
        safe = {key: value for key, value in _public(settings).items() if key != "auto_map"}
        config: Any = config_class.from_dict(safe) if seq2seq or causal or with_images else None
    with_images = with_images if with_images and with_images.__name__.endswith(_HEADS) else None  # Not a classifier.
    kind = config and (seq2seq if config.is_encoder_decoder else causal or with_images or seq2seq)
    if not (kind and kind.can_generate() and hasattr(config.get_text_config(decoder=True), "vocab_size")):
        raise Unsupported("transformers does not list it as a language model or a text-to-text model")
    if family in _BIDIRECTIONAL:
        raise Unsupported("given plain text, it lets each token see those that follow, so it cannot be searched")
    saved_as = config.architectures or [kind.__name__]
    whole = family.startswith("seamless_m4t")  # Its class for every task is the one without a head's name.
    if not (whole or kind.__name__ in saved_as or any(name.endswith(_HEADS) for name in saved_as)):
        raise Unsupported(f"it was saved as a {saved_as[0]}, and only a {kind.__name__} writes text")
    if kind.config_class is config.sub_configs.get("text_config"):  # Qwen3.5's class leaves out the part for images.
        config = config.text_config
    return config, kind


def max_length(config: Any) -> int | None:
    """The most tokens of a source, and of a translation. In a causal model the two share its positions."""
    positions = getattr(config.get_text_config(decoder=True), "max_position_embeddings", None)
    if not positions or positions < 0:
        return None
    return positions if config.is_encoder_decoder else positions // 2


def arranged(settings: Mapping[str, Any], stored: dict[str, Tensor]) -> dict[str, Tensor]:
    """A checkpoint's tensors as a `Hosted` network holds them. transformers knows each family's older layouts."""
    config, kind = classes(settings)
    dtype = max(stored.values(), key=Tensor.numel).dtype
    with _calling(config.model_type):
        model, report = kind.from_pretrained(
            None, config=config, state_dict=stored, dtype=dtype, output_loading_info=True
        )
    if report["missing_keys"]:
        raise KeyError(min(report["missing_keys"]))
    return {f"model.{name}": tensor for name, tensor in model.state_dict().items()}


class Past(InPlace):
    """transformers' cache, which has a row for each hypothesis, and the tokens that each has been fed."""

    def __init__(self, like: Tensor, beams: int) -> None:
        self.cache: Any = None
        self.fed = like.new_empty(len(like), beams, 0, dtype=torch.int64)

    def reorder(self, parents: Tensor) -> None:
        self._take(self._rows().gather(1, parents))

    def keep(self, sentences: Tensor) -> None:
        self._take(self._rows()[sentences])

    def _rows(self) -> Tensor:
        return torch.arange(self.fed.shape[:2].numel(), device=self.fed.device).view(self.fed.shape[:2])

    def _take(self, rows: Tensor) -> None:
        self.fed = self.fed.flatten(0, 1)[rows]
        if self.cache is not None:
            self.cache.reorder_cache(rows.flatten())


@dataclass(frozen=True)
class Memory:
    read: Tensor  # The encoder's output, or the prompt's tokens.
    padding: Tensor
    forced: Tensor | None

    def repeated(self, beams: int) -> "Memory":
        parts: Any = (None if part is None else part.repeat_interleave(beams, 0) for part in vars(self).values())
        return Memory(*parts)


class Logits(nn.Identity):
    """A generator for features that are logits already. Some families do more after their last projection."""

    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        self.projection = SimpleNamespace(out_features=vocabulary)


class Hosted(Architecture[Memory, Past]):
    def __init__(self, options: Any, vocabulary: int) -> None:
        super().__init__(options, vocabulary)
        config, kind = classes(json.loads(options.config))
        with _calling(config.model_type):
            self.model = kind._from_config(config, dtype=torch.float32)
        self.generator: Any = Logits(vocabulary)
        self.max_length = max_length(config)
        family = config.get_text_config(decoder=True).model_type
        self.overflows_float16 = bool(_OVERFLOWING.match(family) or self.model._keep_in_fp32_modules)
        self.takes = set(inspect.signature(self.model.forward).parameters)
        self.cache_name = "cache" if "cache" in self.takes else "past_key_values"  # It depends on the version.

    def to(self, device: Any, dtype: Any) -> "Hosted":  # type: ignore[override]
        """Move and convert the weights. Buffers keep their type: rotary frequencies would not survive 16 bits."""
        for parameter in self.parameters():
            parameter.data = parameter.data.to(dtype)
        return super().to(device)

    def call(self, module: nn.Module, **inputs: Any) -> Any:
        """The output of the model, or of a part of it."""
        with _reported(self.model.config.model_type):
            return module(**inputs)

    def start(self, memory: Memory, beams: int, capacity: int) -> Past:
        return Past(memory.padding, beams)

    def step(self, tokens: Tensor, position: Tensor, memory: Memory, state: Past) -> tuple[Tensor, Past]:
        state.fed = torch.cat([state.fed, tokens[..., None]], 2)
        logits = self.next_logits(state.fed.flatten(0, 1), memory.repeated(tokens.shape[1]), state)
        return logits.unflatten(0, tokens.shape), state

    def next_logits(self, fed: Tensor, memory: Memory, state: Past) -> Tensor:
        """The logits [rows, vocabulary] after the tokens `fed`, the start token first. This way needs no cache."""
        return self.decode(fed, memory)[:, -1]


class Seq2Seq(Hosted):
    def encode(self, source: Source) -> Memory:
        encoded = self.call(self.model.get_encoder(), input_ids=source.tokens, attention_mask=(~source.padding).long())
        return Memory(encoded[0], source.padding, source.forced)

    def decode(self, target: Tensor, memory: Memory) -> Tensor:
        return self.run(self.inputs(target, memory), memory, use_cache=False).logits[:, -target.shape[1] :]

    def next_logits(self, fed: Tensor, memory: Memory, state: Past) -> Tensor:
        tokens = self.inputs(fed, memory) if state.cache is None else fed[:, -1:]
        output = self.run(tokens, memory, **{self.cache_name: state.cache}, use_cache=True)
        state.cache = output.get(self.cache_name)
        return output.logits[:, -1]

    def inputs(self, target: Tensor, memory: Memory) -> Tensor:
        return target if memory.forced is None else torch.cat([memory.forced, target[:, 1:]], 1)

    def run(self, tokens: Tensor, memory: Memory, **caching: Any) -> Any:
        encoded: Any = memory.read
        mask, outputs = (~memory.padding).long(), BaseModelOutput(last_hidden_state=encoded)
        outputs.router_logits = None  # A mixture of experts looks for them.
        return self.call(self.model, encoder_outputs=outputs, attention_mask=mask, decoder_input_ids=tokens, **caching)


class Causal(Hosted):
    """The source is a prompt, whose last token takes the place of the start token."""

    def encode(self, source: Source) -> Memory:
        return Memory(source.tokens, source.padding, None)

    def decode(self, target: Tensor, memory: Memory) -> Tensor:
        """The logits of one sentence after another, so that no model meets padding and no prompt's logits pile up."""
        rows = []
        for prompt, padding, tokens in zip(memory.read, memory.padding, target, strict=True):
            logits = self.call(
                self.model, input_ids=torch.cat([prompt[~padding], tokens[1:]])[None], use_cache=False
            ).logits
            rows.append(logits[0, -len(tokens) :].clone())
        return torch.stack(rows)

    def next_logits(self, fed: Tensor, memory: Memory, state: Past) -> Tensor:
        if not {"position_ids", self.cache_name} <= self.takes or _UNCACHED.fullmatch(self.model.config.model_type):
            return super().next_logits(fed, memory, state)
        order = (~memory.padding).long().argsort(dim=1, stable=True)  # With a cache, the padding must come first.
        mask = torch.cat([~memory.padding.gather(1, order), fed[:, 1:] >= 0], 1).long()
        tokens = torch.cat([memory.read.gather(1, order), fed[:, 1:]], 1)
        new = slice(None if state.cache is None else -1, None)
        output = self.call(
            self.model,
            input_ids=tokens[:, new],
            attention_mask=mask,
            position_ids=(mask.cumsum(1) - 1).clamp(min=0)[:, new],
            use_cache=True,
            **{self.cache_name: state.cache},
            **({"logits_to_keep": 1} if "logits_to_keep" in self.takes else {}),
        )
        state.cache = output.get(self.cache_name)
        return output.logits[:, -1]


def _public(settings: Any) -> Any:
    """Settings without those that are private, and with the infinities that transformers saved as objects."""
    if isinstance(settings, list):
        return list(map(_public, settings))
    if not isinstance(settings, Mapping):
        return settings
    if "__float__" in settings:
        return float(settings["__float__"])
    return {
        key: _public(value)
        for key, value in settings.items()
        if not key.startswith("_") and not key.endswith("_implementation")
    }


@contextmanager
def _reported(family: str) -> Iterator[None]:
    """Turn whatever transformers raises into a `ZooError`. Of its hundreds of families, some need more than text."""
    try:
        yield
    except Exception as error:
        if isinstance(error, MemoryError) or re.search("memory|bad_alloc", str(error)):  # The core deals with that.
            raise
        cause = " ".join(str(error).split())[:300]
        raise ZooError(
            f"transformers {transformers.__version__} fails on this '{family}' model, given only text "
            f"({type(error).__name__}: {cause}). Choose another model."
        ) from error


@contextmanager
def _calling(family: str) -> Iterator[None]:
    """`_reported`, without transformers' advice and progress bars, which speak of calls that the user never made."""
    logging = transformers.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with _reported(family):
            yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
