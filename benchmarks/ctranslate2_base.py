"""One of the zoo's Transformers with random weights, exported to CTranslate2."""

import pytest
from torch import get_num_threads

import zoo


def build(model, folder, device, precision):
    """A function that translates lines in one batch, from text to text, taking exactly `length` steps."""
    ctranslate2, tokenizer = pytest.importorskip("ctranslate2"), model.tokenizer
    model.save(folder / "zoo")
    made = zoo.export(folder / "zoo", folder / "ctranslate2", "ctranslate2", format_options={"only_text": False})
    translator = ctranslate2.Translator(str(made), device, compute_type=precision, intra_threads=get_num_threads())
    ids = {piece: number for number, piece in enumerate(tokenizer.pieces)}

    def translate(lines, beams, length):
        sources = [[tokenizer.pieces[number] for number in row] for row in tokenizer.encode_body(lines, None, None)]
        lengths = {"min_decoding_length": length, "max_decoding_length": length}
        found = [result.hypotheses[0] for result in translator.translate_batch(sources, beam_size=beams, **lengths)]
        assert {len(pieces) for pieces in found} == {length}
        return [tokenizer.decode([ids[piece] for piece in pieces]) for pieces in found]

    try:
        translate(["a"], 1, 2)
    except RuntimeError as error:
        if "cannot be loaded" not in str(error):  # It may want another version of CUDA than PyTorch brought.
            raise
        pytest.skip(f"CTranslate2 cannot run here: {error}")
    return translate
