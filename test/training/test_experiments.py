"""The evaluator, the table and the ablations."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from rog_models import InputError
from rog_models.config import Guidance
from rog_models.diffusion.relation import RelationModel
from rog_models.diffusion.weights import Weights
from training import ablate, evaluate
from training.evaluation import ablations, distribution
from training.evaluation.evaluator import Evaluator, features
from training.evaluation.matched import MatchedGenerator, Method, as_interaction
from training.evaluation.matching import SelfCheck, fitted_evaluator
from training.evaluation.scored_set import ScoredSet

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def evaluator(clips):
    return fitted_evaluator(clips, CPU, width=32, epochs=80)


def test_the_self_check_passes_on_right_captions_and_fails_on_wrong_ones(evaluator, clips):
    trained = [clip for clip in clips if not clip.for_validation]
    tested = [replace(c, motion=c.motion.moved(torch.tensor([1, 2, 3.0]))) for c in (trained[0], trained[-1])]
    names = [name for name in map(str, range(200)) if replace(clips[0], name=name).for_validation][:8]
    unseen = [replace(clip, name=name) for clip, name in zip(tested * 4, names, strict=True)]
    assert SelfCheck.of(evaluator, unseen) == SelfCheck(8, 2, 8) and SelfCheck(8, 2, 8).passed
    swapped = [replace(clip, caption=other.caption) for clip, other in zip(unseen, unseen[::-1], strict=True)]
    assert "FAILS" in str(SelfCheck.of(evaluator, swapped))
    assert not any(SelfCheck(*counts).passed for counts in [(0, 32, 0), (2, 2, 2), (5000, 32, 250)])


def test_an_embedding_ignores_place_padding_and_storage(evaluator, clips, tmp_path):
    short, long = clips[0].motion[:101], clips[1].motion
    evaluator.save(tmp_path / "evaluator.safetensors")
    moved = short.moved(torch.tensor([1, 2, 3.0])).object_turned(1)
    again = Evaluator.load(tmp_path / "evaluator.safetensors").motions([features(moved), features(long)])
    assert features(short).shape == (101, 216)
    torch.testing.assert_close(again[:1], evaluator.motions([features(short)]), atol=1e-3, rtol=0)


def test_the_table_tells_copies_from_the_wrong_action(evaluator, clips, monkeypatch):
    for name in "POOL", "PAIRS":
        monkeypatch.setattr(distribution, name, 4)
    monkeypatch.setitem(distribution.FEWEST, "FID", 4)
    trained = [clip for clip in clips if not clip.for_validation]
    four = trained[:2] + trained[-2:]
    scored_set = ScoredSet(four, clips, 1, evaluator, None, [])
    copies = scored_set.generated(lambda clip, count: [as_interaction(clip)], "copies").estimates()
    lifts = scored_set.generated(lambda clip, count: [as_interaction(clips[0])], "lifts").estimates()
    assert (copies["top-2"].mean, lifts["top-2"].mean, copies["obeys"].mean, lifts["obeys"].mean) == (1, 0.5, 1, 0.5)
    assert copies["FID"].mean < 0.01 < 1 < lifts["FID"].mean and lifts["diversity"].mean == 0


def test_an_imitation_has_the_clips_body_and_the_same_noise_under_any_guidance(clips):
    weights = Weights.load()
    plain, again, guided = (
        MatchedGenerator(weights, Method("fast", guidance=Guidance(steps=steps)), CPU).like(clips[0], 1)[0]
        for steps in (0, 0, 1)
    )
    assert np.array_equal(plain.joint_positions, again.joint_positions)
    assert np.array_equal(plain.rest_offsets, clips[0].motion.offsets)
    assert 0 < np.abs(guided.joint_positions - plain.joint_positions).mean() < 0.05
    assert weights.generator.write.weight.dtype == torch.float32


def test_the_products_figures_as_json(own_data, tmp_path, monkeypatch):
    box = evaluate.read_clips(own_data, "test")[0].mesh
    monkeypatch.setattr(evaluate, "validation_meshes", lambda: {"box": box})
    evaluate.evaluate(None, own_data, "validation", "product", seeds=2, solve=False, json_file=tmp_path / "all.json")
    report = json.loads((tmp_path / "all.json").read_text())
    assert len(report["requests"]) == 10 and report["variety, m"]["between seeds"]["mean"] > 0.01
    assert report["all"]["slip"]["worst"] == max(request["slip"] for request in report["requests"])


@pytest.mark.parametrize("size", ["small", "paper"])
def test_each_row_differs_from_the_one_that_it_is_compared_with(size):
    rows = ablations.rows_of(size)
    assert len({(row.recipe, row.method) for row in rows.values()}) == len(rows)
    assert all(row.against in rows for row in list(rows.values())[1:])


def test_the_papers_two_relation_models_are_of_one_size():
    rows = ablations.rows_of("paper")
    with torch.device("meta"):
        models = [RelationModel(rows[name].recipe.model) for name in (ablations.GUIDED, "MDM as the relation model")]
    vdt, mdm = (sum(weights.numel() for weights in model.parameters()) for model in models)
    assert mdm == pytest.approx(vdt, rel=0.1)


def test_rows_share_their_networks_and_a_second_run_repeats_nothing(own_data, tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(ablations, "_small", lambda: tiny["starter"])
    options = {"rows": ("key points", "guidance by the centroid", "MDM as the relation model"), "seeds": 1}
    ablate.ablate(own_data, tmp_path, **options)
    assert [len(list(tmp_path.glob(f"{kind}-*"))) for kind in ("examples", "generator", "relation")] == [1, 3, 2]
    first = (tmp_path / "ablations.json").read_text()
    assert json.loads(first)["differences"]["guidance by the centroid, less IDF loss"]["FS"]["mean"] != 0
    monkeypatch.delattr(MatchedGenerator, "like")
    ablate.ablate(own_data, tmp_path, **options)
    assert (tmp_path / "ablations.json").read_text() == first and "| key points, less no key" in capsys.readouterr().out
    with pytest.raises(InputError, match="There is no row 'magic'"):
        ablate.ablate(own_data, tmp_path, rows=("magic",))
