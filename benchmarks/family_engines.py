"""A model in NLLB's shape and SmolLM2 under each engine, as functions from lines to lines."""

import json
from functools import cached_property
from itertools import islice, product
from types import SimpleNamespace

import pytest
import torch
from huggingface_hub import snapshot_download
from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto

import zoo

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "Translate this text from English into German. Answer with the translation only.\n\n{text}"
BEAMS, LONGEST = 4, 64


def _on_every_core(kind, folder, precision, alone=False):
    """A CTranslate2 engine with a worker of one thread on each core or, for a sentence `alone`, one worker on all."""
    cores = torch.get_num_threads()
    engine = kind(
        folder, compute_type=precision, inter_threads=1 if alone else cores, intra_threads=cores if alone else 1
    )
    torch.set_num_threads(cores)  # The two may share one OpenMP, whose setting CTranslate2 has just changed.
    return engine


class Nllb:
    """Random weights and made-up words, saved in the layout of facebook/nllb-200-distilled-600M."""

    def __init__(self, scratch, tiny):
        transformers = pytest.importorskip("transformers")
        from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as LANGUAGES

        self.scratch, self.folder = scratch, scratch / "nllb"
        pieces, width, layers = (1000, 64, 1) if tiny else (256_000, 1024, 12)
        syllables = [consonant + vowel for consonant in "bdfghjklmnprstvwxyz" for vowel in "aeiou"]
        self.words = ["".join(parts) for parts in islice(product(syllables, repeat=3), pieces - 3)]
        self.tokens = ["<s>", "<pad>", "</s>", "<unk>", *(f"\u2581{word}" for word in self.words), *LANGUAGES, "<mask>"]
        sizes = {"layers": layers, "attention_heads": width // 64, "ffn_dim": 4 * width}
        halves = {f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in sizes.items()}
        torch.manual_seed(0)
        config = transformers.M2M100Config(vocab_size=pieces + 206, d_model=width, **halves)
        model = transformers.M2M100ForConditionalGeneration(config)
        model.lm_head.weight.data[2] = 0  # The end's logit becomes that of a middling token, which no search prefers.
        model.save_pretrained(self.folder)
        proto = ModelProto()
        for piece, kind in (("<unk>", 2), ("<s>", 3), ("</s>", 3), *((f"\u2581{word}", 1) for word in self.words)):
            proto.pieces.add(piece=piece, type=kind, score=-1)
        (self.folder / "sentencepiece.bpe.model").write_bytes(proto.SerializeToString())
        (self.folder / "special_tokens_map.json").write_text(json.dumps({"additional_special_tokens": LANGUAGES}))

    def zoo(self, length):
        translator = zoo.load(self.folder, device="cpu", precision="int8")
        search = {"size": BEAMS, "stop": "first-k"}
        return lambda lines: translator.translate(lines, from_="ko", to="en", search_options=search, max_length=length)

    def ctranslate2(self, length, batch):
        translator = _on_every_core(pytest.importorskip("ctranslate2").Translator, self._converted, "int8")
        pieces = SentencePieceProcessor(str(self.folder / "sentencepiece.bpe.model"))

        def translate(lines):
            sources = [["kor_Hang", *source, "</s>"] for source in pieces.encode(lines, out_type=str)]
            lengths = {"min_decoding_length": length, "max_decoding_length": length}  # Its tag counts, as our end does.
            results = translator.translate_batch(
                sources, [["eng_Latn"]] * len(lines), max_batch_size=batch, beam_size=BEAMS, **lengths
            )
            return [pieces.decode_pieces(result.hypotheses[0][1:]) for result in results]

        return translate

    @cached_property
    def _converted(self):
        converter = pytest.importorskip("ctranslate2.converters").TransformersConverter(str(self.folder))
        named = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "special_tokens_map": {}}
        ids = {token: number for number, token in enumerate(self.tokens)}
        tokenizer = SimpleNamespace(**named, get_vocab=lambda: ids, convert_ids_to_tokens=self.tokens.__getitem__)
        converter.load_tokenizer = lambda *_, **__: tokenizer
        return converter.convert(str(self.scratch / "nllb-ctranslate2"), quantization="int8")


class Smol:
    """SmolLM2 or, if `tiny`, a small random model with its tokenizer. Every engine stops at a line break."""

    def __init__(self, scratch, tiny):
        self.scratch, self.library = scratch, pytest.importorskip("transformers")
        try:
            self.folder = snapshot_download(
                SMOL, allow_patterns=["*config.json", "tokenizer.json", *["model.safetensors"][tiny:]]
            )
        except OSError as error:
            pytest.skip(f"needs {SMOL}, and downloading it failed ({type(error).__name__})")
        self.tokenizer = self.library.AutoTokenizer.from_pretrained(self.folder, padding_side="left")
        self.longest = 4 if tiny else LONGEST
        if tiny:
            sizes = {"hidden_size": 72, "intermediate_size": 32, "num_hidden_layers": 1, "head_dim": 8}
            config = self.library.AutoConfig.from_pretrained(self.folder, **sizes)
            self.folder = str(scratch / "smol")
            self.library.AutoModelForCausalLM.from_config(config).save_pretrained(self.folder)
            self.tokenizer.save_pretrained(self.folder)
        breaks = [number for piece, number in self.tokenizer.get_vocab().items() if "\u010a" in piece]
        self.ends = [self.tokenizer.eos_token_id, *breaks]

    def zoo(self, batch, precision="float32"):
        translator = zoo.load(self.folder, device="cpu", precision=precision, prompt=PROMPT)
        return lambda lines: translator.translate(lines, "greedy", split=False, max_length=self.longest)

    def ctranslate2(self, batch, precision="float32"):
        generator = _on_every_core(pytest.importorskip("ctranslate2").Generator, self._converted, precision, batch == 1)

        def translate(lines):
            prompts = [self.tokenizer.convert_ids_to_tokens(ids) for ids in self._prompts(lines)]
            results = generator.generate_batch(
                prompts,
                max_batch_size=batch,
                max_length=self.longest - 1,
                end_token=self.ends,
                include_prompt_in_result=False,
            )
            return self._texts([result.sequences_ids[0] for result in results])

        return translate

    def transformers(self, batch):
        model = self.library.AutoModelForCausalLM.from_pretrained(self.folder, dtype=torch.float32)

        @torch.inference_mode()
        def translate(lines):
            prompts, found = self._prompts(lines), {}
            order = sorted(range(len(lines)), key=lambda index: len(prompts[index]))
            for indices in (order[start : start + batch] for start in range(0, len(order), batch)):
                inputs = self.tokenizer.pad({"input_ids": [prompts[index] for index in indices]}, return_tensors="pt")
                tokens = model.generate(**inputs, max_new_tokens=self.longest - 1, eos_token_id=self.ends)
                found.update(zip(indices, self._texts(tokens[:, inputs.input_ids.shape[1] :]), strict=True))
            return [found[index] for index in range(len(lines))]

        return translate

    def _prompts(self, lines):
        turns = [[{"role": "user", "content": PROMPT.format(text=line)}] for line in lines]
        return self.tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_dict=False)

    def _texts(self, rows):
        return [text.strip().split("\n")[0] for text in self.tokenizer.batch_decode(rows, skip_special_tokens=True)]

    @cached_property
    def _converted(self):
        converter = pytest.importorskip("ctranslate2.converters").TransformersConverter(self.folder)
        return converter.convert(str(self.scratch / "smol-ctranslate2"), quantization="float32")
