"""Real weights and tokenizer files of the larger families, against transformers."""

import shutil

import pytest
import torch

import zoo
from families import save_fairseq, their_perplexity
from zoo.models import hub
from zoo.models.opening import open_lazy

pytestmark = pytest.mark.peers

ENGLISH = ["The meeting starts at nine.", "Two dogs (both 3 years old) play in the snow, “happily”."]
FRENCH = ["La réunion commence à neuf heures.", "Deux chiens jouent dans la neige."]
LONGEST = 16


def fetched(name, file):
    try:
        return hub.Repository(name).find(file)
    except zoo.ZooError as error:
        pytest.skip(f"needs a download: {error}")


def theirs(name, kind):
    import transformers

    fetched(name, "config.json")
    model = getattr(transformers, kind).from_pretrained(name, dtype=torch.float32)
    return model, transformers.AutoTokenizer.from_pretrained(name)


def first_lines(model, tokenizer, sources, **rules):
    written = []
    for source in sources:
        ids = model.generate(torch.tensor([source]), do_sample=False, num_beams=1, **rules)[0]
        text = tokenizer.decode(ids[0 if model.config.is_encoder_decoder else len(source) :], skip_special_tokens=True)
        written.append(text.strip().split("\n")[0].strip())
    return written


@pytest.mark.parametrize(
    ("name", "prompt"),
    [
        ("HuggingFaceTB/SmolLM2-135M-Instruct", "Translate into French: {text}"),
        ("openai-community/gpt2", "English: {text}\nFrench:"),
    ],
)
def test_a_language_model_scores_and_writes_as_transformers_does(name, prompt):
    model, tokenizer = theirs(name, "AutoModelForCausalLM")
    texts, answers = [prompt.format(text=line) for line in ENGLISH], [f" {line}" for line in FRENCH]
    if tokenizer.chat_template:
        turns, answers = [[{"role": "user", "content": text}] for text in texts], FRENCH
        texts = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    sources, targets = (
        tokenizer(texts).input_ids,
        [[*ids, tokenizer.eos_token_id] for ids in tokenizer(answers).input_ids],
    )
    ours = zoo.load(name, precision="float32", prompt=prompt)
    assert ours.perplexity(ENGLISH, FRENCH) == pytest.approx(their_perplexity(model, sources, [], targets), rel=1e-3)
    expected = first_lines(model, tokenizer, sources, max_new_tokens=LONGEST - 1)
    assert ours.translate(ENGLISH, "greedy", max_length=LONGEST) == expected


def test_bart_scores_and_writes_as_transformers_does():
    model, tokenizer = theirs("facebook/bart-large-cnn", "AutoModelForSeq2SeqLM")
    sources, targets = tokenizer(ENGLISH).input_ids, [ids[1:] for ids in tokenizer(FRENCH).input_ids]
    ours = zoo.load("facebook/bart-large-cnn", precision="float32")
    assert ours.perplexity(ENGLISH, FRENCH) == pytest.approx(
        their_perplexity(model, sources, [2, 0], targets), rel=1e-3
    )
    rules = {"min_length": 0, "no_repeat_ngram_size": 0, "max_length": LONGEST + 2}
    assert ours.translate(ENGLISH, "greedy", max_length=LONGEST) == first_lines(model, tokenizer, sources, **rules)


def test_mbarts_real_pieces_get_the_ids_that_its_tokenizer_json_gives_them(tmp_path):
    """XLM-R has the very SentencePiece model of mBART, and the same ids."""
    from tokenizers import Tokenizer

    from checkpoints import change_json

    save_fairseq(tmp_path, "mbart-50")
    shutil.copy(fetched("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model"), tmp_path)
    change_json(tmp_path / "config.json", vocab_size=250054)
    library = Tokenizer.from_file(str(fetched("FacebookAI/xlm-roberta-base", "tokenizer.json")))
    lines, ours = [*ENGLISH, *FRENCH, "회의는 아홉 시에 시작합니다. 𐂃"], open_lazy(tmp_path).tokenizer
    assert ours.encode_source(lines, "en", "ko") == [[250014, *library.encode(line).ids[1:]] for line in lines]
    assert ours.forced("en") == [2, 250004]
