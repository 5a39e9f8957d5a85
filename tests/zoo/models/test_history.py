import json

import tiny
import zoo
from zoo.models import history
from zoo.models.opening import locate


def test_a_long_log_is_thinned_and_keeps_its_end(tmp_path):
    rows = [{"step": step, "seconds": 1, "tokens": 1, "perplexity": 2} for step in range(1, 5001)]
    lines = [*map(json.dumps, rows), "[]", json.dumps(rows[0] | {"perplexity": float("nan")})]
    (tmp_path / "log.jsonl").write_text("\n".join(lines))
    steps = [point["step"] for point in history.read_curves(tmp_path)["training"]]
    assert 100 < len(steps) <= 300
    assert steps == sorted(steps)
    assert steps[-1] == 5000


def test_a_run_records_each_earlier_stage_as_far_as_the_weights_that_were_kept(tmp_path):
    base, tuned = tiny.model(), tmp_path / "tuned"
    base.training = {"arguments": {"init": "/home/someone/older"}, "step": 20}
    base.save(tmp_path / "base")
    rows = [{"step": step, "seconds": step / 2, "tokens": 9 * step} for step in (10, 20, 30)]
    (tmp_path / "base/log.jsonl").write_text("\n".join(json.dumps(row | {"valid_perplexity": 7}) for row in rows))
    zoo.train(init=tmp_path / "base", data=tiny.corpus(tmp_path / "text", 40), pair="en-de", steps=1, out=tuned)
    curve = [row | {"perplexity": 7} for row in rows[:2]]
    earlier = [{"name": "older"}, {"name": "base", "length": rows[1], "validation": curve}]
    assert history.earlier_stages(tuned) == earlier
    assert [stage["name"] for stage in history.stages(tuned, tuned)] == ["older", "base", "tuned"]


def test_the_default_models_earlier_stages_are_those_of_its_card():
    folder = locate("transformer")[0]
    card, stages = (folder / "README.md").read_text("utf-8"), history.earlier_stages(folder)
    assert [stage["name"] for stage in stages] == ["first", "backward", "varied"]
    for stage in stages:
        step, seconds, tokens = stage["length"].values()
        assert f"| `{stage['name']}` | {step:,} | {tokens / 1e6:.1f} M | {seconds / 60:.0f} |" in card
