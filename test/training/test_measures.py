"""The measures, on cases with known answers."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
import torch

from rog_models.body.skeleton import PALMS, default_offsets, rest_positions
from rog_models.geometry.furniture import block
from rog_models.geometry.mesh import mesh_from_arrays
from rog_models.motion import Motion
from rog_models.prepared import PreparedObject
from rog_models.skills import SKILLS
from training.evaluation.distribution import diversity, frechet_distance, r_precision, set_measures
from training.evaluation.intervals import Estimate, markdown
from training.evaluation.measures import hand_measures
from training.evaluation.novelty import Neighbours
from training.evaluation.scored_set import Results
from training.evaluation.scores import MeshScorer, signature, summary

X = torch.tensor([1.0, 0, 0])


def gliding(step, frames=40):
    """A T-pose that glides along X by `step` a frame, beside an object that rests at the origin."""
    offsets, eye = default_offsets(), torch.eye(3)
    pelvis = torch.tensor(rest_positions(offsets)[0]) + step * torch.arange(frames)[:, None] * X
    still = torch.zeros(frames, 3), eye.repeat(frames, 1, 1), torch.zeros(frames, 4), torch.zeros(frames, 2)
    return Motion(torch.tensor(offsets), pelvis, eye.repeat(frames, 22, 1, 1), *still)


def normal(count, width, seed):
    return torch.randn(count, width, generator=torch.Generator().manual_seed(seed))


def test_a_palm_that_passes_a_vertex():
    motion = gliding(0.01)
    vertex = motion.joints[20:21, PALMS[0]] + 0.005 * X
    assert hand_measures(motion, vertex) == pytest.approx({"contact": 10 / 40, "MDev": 10}, abs=1e-3)
    assert hand_measures(motion, vertex + 1) == {"contact": 0}
    carried = replace(motion, anchor=motion.pelvis - motion.pelvis[20])
    assert hand_measures(carried, vertex) == pytest.approx({"contact": 1, "MDev": 0}, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_mdev_is_the_supplements_formula(seed):
    motion = gliding(0.004)
    motion = replace(motion, anchor=0.02 * normal(40, 3, seed)).object_turned(0.02)
    vertices = motion.joints[20, PALMS].repeat(6, 1) + 0.03 * normal(12, 3, seed + 9)
    windows = []
    for palm in motion.joints[:, PALMS].unbind(1):
        for gaps in (palm[:, None] - motion.from_object(vertices)).unbind(1):
            edges = np.flatnonzero(np.diff(gaps.norm(dim=-1) < 0.05, prepend=False, append=False)).reshape(-1, 2)
            windows += [gaps[m:n].diff(dim=0).norm(dim=-1).mean() for m, n in edges if n - m > 1]
    assert hand_measures(motion, vertices)["MDev"] == pytest.approx(1000 * np.mean(windows), rel=1e-4)


def test_collision_and_sliding_of_a_body_that_glides_into_a_cabinet():
    mesh = block((2, 2, 2))
    prepared = PreparedObject.of(mesh_from_arrays(mesh.vertices, mesh.faces))
    motion = gliding(0.001, 8)
    motion = replace(motion, anchor=torch.tensor([3.0] * 6 + [0] * 2)[:, None] * X)
    score = MeshScorer(prepared).score(
        prepared.interaction(motion, torch.zeros(24, 3), command="", seed=0), SKILLS["lift"].succeeded
    )
    ankle = (motion.joints[0, 7, 2] - motion.joints[0, 10, 2]).item()
    assert (score["skin_inside"], score["obeys"]) == (0.25, 0)
    assert score["slide"] == pytest.approx(0.1 * 7 / 8 * (1 + 2 - 2 ** (ankle / 0.08)) / 2, rel=1e-3)


def test_r_precision_of_perfect_random_and_repeated_captions():
    rng, texts = np.random.default_rng(0), normal(3200, 8, 0)
    assert r_precision(texts, texts, rng) == [1, 1, 1]
    assert r_precision(normal(3200, 8, 1), texts, rng) == pytest.approx([1 / 32, 2 / 32, 3 / 32], abs=0.015)
    in_fours = texts[:8].repeat(4, 1)
    assert r_precision(in_fours, in_fours, rng) == [0.25, 0.5, 0.75]


def test_frechet_distance():
    a, b = normal(400, 6, 0), normal(300, 6, 1) @ normal(6, 6, 2) + 1
    first, second = np.cov(a.T), np.cov(b.T)
    spread = np.trace(first + second - 2 * scipy.linalg.sqrtm(first @ second).real)
    assert frechet_distance(a, b) == pytest.approx(spread + (a.mean(0) - b.mean(0)).square().sum().item(), rel=1e-4)
    wide = normal(20, 64, 3)
    assert frechet_distance(wide, wide + 0.5) == pytest.approx(64 * 0.25, abs=1e-3)


def test_diversity_of_gaussian_noise():
    assert diversity(normal(2000, 200, 0), np.random.default_rng(0)) == pytest.approx(20, rel=0.02)


@pytest.mark.parametrize(("count", "expected"), [(31, 0), (32, 3), (299, 3), (300, 5)])
def test_a_small_set_gets_no_misleading_number(count, expected):
    rows = normal(count, 4, 0)
    assert len(set_measures(rows, rows, rows, np.random.default_rng(0))) == expected


def test_intervals_cover_the_mean_95_times_in_100():
    estimates = [Estimate.of(row) for row in np.random.default_rng(0).normal(size=(600, 5))]
    assert np.mean([abs(estimate.mean) < estimate.margin for estimate in estimates]) == pytest.approx(0.95, abs=0.025)
    rows = {"a": {"x": Estimate.of([1, 2, 3])}, "b": {"y": Estimate.of([0.25])}}
    assert markdown("", rows, "xy").splitlines()[2:] == ["| a | 2.00 ± 2.48 | -     |", "| b | -           | 0.250 |"]


def test_pairing_shows_a_difference_that_the_clips_spread_hides():
    before = Results([[{"x": clip}, {"x": clip + 1.0}] for clip in range(5)], [{}, {}])
    after = Results([[{"x": score["x"] + 0.5} for score in scores] for scores in before.by_clip], [{}, {}])
    assert after.estimates()["x"].margin > 1 and after.less(before).estimates() == {"x": Estimate(0.5, 0, 10)}


def test_the_worst_tenth_is_at_the_bad_end():
    found = summary([{"slip": value, "obeys": value} for value in range(20)])
    assert found["slip"] == {"mean": 9.5, "worst tenth": 18.5, "worst": 19} and found["obeys"]["worst tenth"] == 0.5


def test_a_moved_or_mirrored_copy_is_no_novelty(clips):
    neighbours, copy = Neighbours.of(clips[1:]), clips[1].motion.mirrored().moved(torch.tensor([2, 1, 1.0]))
    gaps = neighbours.nearest(torch.stack([signature(copy), signature(clips[0].motion)]), 1)[:, 0]
    assert gaps[0] < 1e-4 and gaps[1] > 0.01 and neighbours.among_themselves.min() > 0.01
