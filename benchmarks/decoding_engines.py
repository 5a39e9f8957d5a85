"""The shipped models and T5 under each engine, as functions from English lines to German ones."""

from unittest.mock import patch

import pytest
import torch
from huggingface_hub import snapshot_download
from sentencepiece import SentencePieceProcessor

import zoo
from zoo.engine.preparation import ready
from zoo.models.opening import open_lazy
from zoo.runtime import Runtime
from zoo_kernels.cpu import screen
from zoo_kernels.cpu.linear import PackedLinear
from zoo_plugins.searches.beam import BeamSearch

SHIPPED, T5, T5_BASE, BEAMS = "transformer", "t5-small", "t5-base", 4
TITLES = {SHIPPED: "Shipped Transformer", T5: "t5-small", T5_BASE: "t5-base"}
_HUB_IDS, _T5_PREFIX = {T5: "google-t5/t5-small", T5_BASE: "google-t5/t5-base"}, "translate English to German: "
_FILES = ["config.json", "generation_config.json", "model.safetensors", "spiece.model", "tokenizer*.json"]
_TRANSFORMERS_BATCH = 32


class Engines:
    """`engines(engine, model, precision)` gives a translate function, which is loaded once."""

    def __init__(self, scratch, offline):
        self._scratch, self._offline, self._loaded, self._paths = scratch, offline, {}, {}

    def __call__(self, engine, model, precision, **loading):
        if (key := (engine, model, precision, *loading.items())) not in self._loaded:
            self._loaded[key] = getattr(self, engine)(model, precision, **loading)
        return self._loaded[key]

    def zoo(self, model, precision, **loading):
        translator = zoo.load(self._path(model), device="cpu", precision=precision, **loading)

        def translate(lines, **options):
            return translator.translate(lines, to="de", search_options={"size": BEAMS, "stop": "first-k", **options})

        return translate

    def ctranslate2(self, model, precision, workers=None, threads=1):
        """By default it has a worker of one thread on each core. Its folder has no bias to ban tokens, which costs."""
        ctranslate2, cores = pytest.importorskip("ctranslate2"), torch.get_num_threads()
        if not (folder := self._scratch / model).exists():
            zoo.export(self._path(model), folder, "ctranslate2", format_options={"only_text": False})
        pieces = SentencePieceProcessor(str(folder / "source.spm"))
        prefix = pieces.encode(_T5_PREFIX if model in _HUB_IDS else "", out_type=str)
        translator = ctranslate2.Translator(
            str(folder), compute_type=precision, inter_threads=workers or cores, intra_threads=threads
        )
        torch.set_num_threads(cores)  # The two may share one OpenMP, whose setting CTranslate2 has just changed.

        def translate(lines, batch=1):
            sources = pieces.encode(lines, out_type=str)
            limit = _limit(max(map(len, sources)) + 1)
            results = translator.translate_batch(
                [prefix + each for each in sources], max_batch_size=batch, beam_size=BEAMS, max_decoding_length=limit
            )
            return [pieces.decode_pieces(result.hypotheses[0]) for result in results]

        return translate

    def transformers(self, model, precision):
        transformers = pytest.importorskip("transformers")
        tokenizer = transformers.AutoTokenizer.from_pretrained(self._path(model))
        network = transformers.AutoModelForSeq2SeqLM.from_pretrained(self._path(model), dtype=precision)
        prefix = len(tokenizer.tokenize(_T5_PREFIX.strip()))

        @torch.inference_mode()
        def translate(lines):
            texts, found = [_T5_PREFIX + line for line in lines], {}
            order = sorted(range(len(texts)), key=[len(ids) for ids in tokenizer(texts).input_ids].__getitem__)
            for start in range(0, len(order), _TRANSFORMERS_BATCH):
                batch = order[start : start + _TRANSFORMERS_BATCH]
                inputs = tokenizer([texts[index] for index in batch], padding=True, return_tensors="pt")
                limit = _limit(inputs.input_ids.shape[1] - prefix)
                tokens = network.generate(**inputs, num_beams=BEAMS, early_stopping=True, max_new_tokens=limit)
                found.update(zip(batch, tokenizer.batch_decode(tokens, skip_special_tokens=True), strict=True))
            return [found[index] for index in range(len(texts))]

        return translate

    def work(self, model, lines, precision, fast=False, **options):
        """A line's mean multiply-adds in the model's linear layers, and the bytes of weights that it reads if alone.

        The encoder and the source's keys and values run once for each source token, with no padding, and the rest once
        for each live hypothesis at each step. An untimed pass under `--kernels torch` counts those. A generator that
        `fast` may screen counts as its preview and its fewest candidates.
        """
        opened, live, advance = open_lazy(self._path(model)), [], BeamSearch.advance

        def counting(search, stepper, beams):
            live.extend((beams.log_probs.isfinite() & ~beams.done[:, None]).sum(1).tolist())
            return advance(search, stepper, beams)

        with patch.object(BeamSearch, "advance", counting):
            self("zoo", model, "float32", kernels="torch", fast=fast)(lines, **options)
        tokens, multiply_adds, read = sum(map(len, opened.tokenizer.encode_source(lines, "de"))), 0, 0
        for name, layer in ready(opened, Runtime.choose("cpu", "auto", precision)).named_modules():
            if isinstance(layer, PackedLinear):
                of_source = name.startswith("encoder.") or name.endswith(".key_value")
                size, strips = layer.in_features * layer.out_features, layer.matrix.pack().strips
                if fast and name == "generator.projection" and screen.suits(layer.matrix):
                    preview = screen.rank(layer.in_features) * (layer.in_features + layer.out_features)
                    size = preview + screen.CANDIDATES[0] * layer.in_features
                multiply_adds += size * (tokens if of_source else sum(live))
                read += size * strips.itemsize * (len(lines) if of_source else sum(map(bool, live)))
        return multiply_adds / len(lines), read / len(lines)

    def _path(self, model):
        if model in _HUB_IDS and model not in self._paths:
            try:
                self._paths[model] = snapshot_download(
                    _HUB_IDS[model], allow_patterns=_FILES, local_files_only=self._offline
                )
            except OSError as error:
                pytest.skip(f"needs {_HUB_IDS[model]}, and downloading it failed ({type(error).__name__})")
        return self._paths.get(model, model)


def best_batch_key(model, precision):
    """Where `peer_batches` leaves CTranslate2's best batch size, in pytest's cache."""
    return f"ctranslate2-batch/{model}-{precision}-{torch.get_num_threads()}-threads"


def _limit(longest):
    """The zoo's limit for the longest source, without its prefix. The peers take no limit for each sentence."""
    return 2 * longest + 10
