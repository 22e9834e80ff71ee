from itertools import pairwise

import numpy as np
import pytest
import torch

from rog_models.body.footsteps import Swing, planted_during, swings_of
from rog_models.signals import ease, runs


def gliding(metres, frames):
    feet = torch.tensor([[0, 0.1, 0], [0, -0.1, 0]]).repeat(frames + 60, 1, 1)
    feet[..., 0] = metres * ((torch.arange(frames + 60) - 30) / frames).clamp(0, 1)[:, None]
    return feet


def test_standing_takes_no_steps():
    assert swings_of(gliding(0.01, 100), torch.ones(160, 2)) == []


def test_a_longer_way_takes_more_steps_by_turns():
    near, far = (swings_of(gliding(metres, 50 * metres), torch.ones(50 * metres + 60, 2)) for metres in (2, 6))
    assert 2.5 * len(near) <= len(far) <= 3.5 * len(near)
    assert all(first.foot != second.foot for first, second in pairwise(far))


def test_a_sound_step_is_kept():
    feet = gliding(0, 40)
    feet[:, 1, 0] = 0.5 * ease((torch.arange(100) - 40) / 14)
    (swing,) = swings_of(feet, planted_during([Swing(40, 54, 1)], 100))
    assert swing == pytest.approx((40, 54, 1), abs=1)


@pytest.mark.parametrize("seed", range(25))
def test_one_foot_is_always_down_whatever_the_contacts(seed):
    rng = np.random.default_rng(seed)
    feet = torch.tensor(rng.normal(0.01, 0.02, (200, 2, 3)).cumsum(0)).float()
    planted = torch.tensor(rng.random((40, 2)).repeat(5, 0) + rng.uniform(0, 0.5)).float()
    swings = swings_of(feet, planted)
    assert all(0 <= swing.lift < swing.land < 200 for swing in swings)
    assert planted_during(swings, 200).sum(-1).min() >= 1


def test_runs_bridge_gaps_and_drop_blips():
    mask = torch.tensor([1, 1, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 1]).bool()
    assert runs(mask) == [(0, 2), (3, 4), (7, 8), (11, 13)]
    assert runs(mask, shortest=2, bridge=1) == [(0, 4), (11, 13)]
