"""The export to transformers, checked against transformers itself."""

import json
import shutil

import pytest
import torch

import exports
import tiny
import zoo
from checkpoints import change_json
from commands import refusal, succeed
from tiny import open_model
from zoo.models.folder import weights

FORCING = ["nllb", "m2m100", "mbart-50", "bart"]
OTHERS = ["t5", "t5-1.1", "marian", "marian-tags", "marian-separate", "mbart-25", "llama", "qwen2-base", "qwen3"]


@pytest.mark.parametrize("family", [*OTHERS, *FORCING])
def test_transformers_writes_the_same_greedy_text_and_the_import_gives_the_weights_back(fine_tuned, tmp_path, family):
    folder = zoo.export(fine_tuned(family), tmp_path / "out", "transformers")
    exports.assert_same_text(fine_tuned(family), folder, family in FORCING)

    before, after = open_model(fine_tuned(family)), open_model(folder)
    assert after.tokenizer.frame("de", "en") == before.tokenizer.frame("de", "en")
    for (name, ours), back in zip(weights(before.network).items(), weights(after.network).values(), strict=True):
        rows = len(after.tokenizer.pieces) - after.tokenizer.pieces.count("") if "separate" in family else None
        torch.testing.assert_close(back[:rows], ours[:rows], msg=name)


def test_it_needs_nothing_of_the_original_even_after_a_second_fine_tuning(checkpoint, fine_tune, tmp_path):
    original = shutil.copytree(checkpoint("marian"), tmp_path / "private" / "opus")
    (original / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\nTheir words.")
    (original / "LICENSE").write_text("Their terms.")
    first = fine_tune(original, tmp_path / "private" / "first")
    second = fine_tune(first, tmp_path / "second", pair="de-en")
    shutil.rmtree(tmp_path / "private")

    succeed("export", "--model", second, "--format", "transformers", "-o", tmp_path / "out")
    header, text = exports.card(tmp_path / "out")
    assert (header["license"], header["language"]) == ("cc-by-nc-4.0", ["de", "en"])
    assert "fine-tuned from `opus`" in text
    assert "private" not in text
    assert (tmp_path / "out" / "LICENSE").read_text() == "Their terms."
    assert zoo.load(tmp_path / "out").pairs == [("de", "en")]


def test_a_folder_that_keeps_no_original_is_exported_while_its_init_is_there(checkpoint, fine_tune, tmp_path):
    original = shutil.copytree(checkpoint("t5"), tmp_path / "t5")
    model = fine_tune(original, tmp_path / "model", pair="de-en")
    (model / "original.zip").unlink()
    folder = zoo.export(model, tmp_path / "out", "transformers", format_options={"precision": "bfloat16"})
    tasks = json.loads((folder / "config.json").read_bytes())["task_specific_params"]
    assert tasks["translation_de_to_en"] == {"prefix": "translate to en: "}
    assert exports.example(folder)["model"].dtype == torch.bfloat16

    again = zoo.export(fine_tune(model, tmp_path / "again"), tmp_path / "out-again", "transformers")
    assert "from `en` into `de`" in exports.card(again)[1]

    shutil.rmtree(original)
    assert f"{original}, its origin" in refusal("export", "--model", model, "--format", "transformers", "-o", original)
    succeed("export", "--model", model, "--format", "ctranslate2", "-o", tmp_path / "other")


def test_what_it_cannot_express_is_refused_by_name(checkpoint, fine_tuned, tmp_path):
    def refused(model):
        return refusal("export", "--model", model, "--format", "transformers", "-o", tmp_path / "out")

    assert "no --init" in refused("transformer")

    changed = shutil.copytree(fine_tuned("marian"), tmp_path / "changed")
    made = json.loads((changed / "config.json").read_bytes())["architecture"]
    change_json(changed / "config.json", architecture=made | {"options": made["options"] | {"positions": "rotary"}})
    assert "--model.positions is rotary" in refused(changed)

    (changed / "original.zip").write_bytes(b"cut short")
    assert "damaged, in original.zip" in refused(changed)

    hosted = shutil.copytree(checkpoint("llama"), tmp_path / "hosted")
    change_json(hosted / "config.json", model_type="mistral", sliding_window=8)
    assert "runs it as it is" in refused(hosted)
    assert not (tmp_path / "out").exists()


@pytest.mark.peers
@pytest.mark.parametrize("name", ["google-t5/t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_published_model_goes_back_after_fine_tuning(fine_tune, tmp_path, name):
    try:
        open_model(name)
    except zoo.ZooError as error:
        pytest.skip(str(error))
    few = {"data": tiny.corpus(tmp_path / "train", 20), "valid": tiny.corpus(tmp_path / "valid", 2, seed=1)}
    model = fine_tune(name, tmp_path / "model", learning_rate=1e-4, steps=1, **few)
    folder = zoo.export(model, tmp_path / "out", "transformers")
    lines = ["The meeting starts at nine.", "A dog runs on the beach.", "Where is the station?"]
    assert exports.greedy(folder, lines) == zoo.load(model).translate(lines, "greedy", from_="en", to="de", retry=False)
    assert exports.card(folder)[0]["base_model"] == name
