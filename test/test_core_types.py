"""Supports, open contacts and skills are data: the stages follow them with no special case."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from rog_models import QualityError
from rog_models.contacts import FEET, Contact, contacts_from, mask_of
from rog_models.diffusion.conditions import Conditions, encoded_plan
from rog_models.quality import figures, outcome_of
from rog_models.segment import Segment
from rog_models.skills import SKILLS
from rog_models.solve.contact import ContactProblem
from rog_models.solve.resting import settle
from rog_models.world.surroundings import Support, Surroundings


@pytest.mark.parametrize("seed", range(5))
def test_contacts_and_masks_give_each_other_back(seed):
    mask = torch.from_numpy(np.random.default_rng(seed).random((40, 2)) < 0.6).float()
    contacts = contacts_from(mask, FEET, "world")
    assert torch.equal(mask_of(contacts, FEET, "world", 40), mask)
    assert not mask_of(contacts, FEET, "object", 40).any()


def test_a_support_is_under_the_points_that_are_over_it():
    table = Surroundings((Support(torch.tensor([2, 0, torch.pi / 2]), torch.tensor([2.0, 1.0]), 0.7),))
    points = torch.tensor([[2, 0.9, 0.69], [2, 0.9, 0.2], [2.9, 0, 1], [2.4, -0.9, 1.5]])
    assert table.support_height(points).tolist() == pytest.approx([0.7, 0, 0, 0.7])


def test_an_object_rests_on_a_support_and_is_measured_from_it(motion, chair):
    platform = Surroundings((Support(torch.zeros(3), torch.tensor([20.0, 20.0]), 0.3),))
    raised = replace(motion, anchor=motion.anchor + torch.tensor([0, 0, 0.31]))
    settled = settle(raised, chair.shape, world=platform)
    assert_close(settled.anchor[[0, -1], 2], torch.full((2,), 0.3))
    assert outcome_of(settled, chair.shape, platform).effect == "lift"
    assert outcome_of(settled, chair.shape, platform).final_height == pytest.approx(0, abs=1e-4)
    assert figures(motion, chair.shape, replace(platform, supports=(platform.supports[0]._replace(height=0.03),)))[
        "sunk"
    ] == pytest.approx(3, abs=0.01)


def test_an_open_contact_keeps_the_object_in_the_hands(motion, chair):
    rising = motion[: int(motion.anchor[:, 2].argmax())]
    held = settle(rising, chair.shape, planned=[Contact("left_hand", "object", 30, None)])
    assert held.anchor[-1, 2] == pytest.approx(rising.anchor[-1, 2].item(), abs=0.02) and held.touching[-1, :2].all()
    released = settle(rising, chair.shape)
    assert released.anchor[-1, 2] == pytest.approx(0, abs=1e-4) and not released.touching[-1].any()


def test_the_generator_is_told_of_an_open_contact(chair):
    poses, hold = torch.zeros(90, 3), Contact("left_hand", "object", None, 60)
    plan = encoded_plan(Segment(90, chair.shape, poses[0], 0.0, poses, poses, 0, (hold,)), 3)
    since, until = Conditions.blank(1, len(plan))._replace(plan=plan[None]).plan_feature("hold_clocks")[0].T
    assert (since == 2).all() and until[19] > 0 > until[21]


def test_a_site_on_the_object_may_enter_its_hull(motion, chair):
    assert "hips" in ContactProblem.of(motion, chair.shape).bulk
    assert "hips" not in ContactProblem.of(motion, chair.shape, on_object={"hips"}).bulk


def test_a_skills_own_test_decides_whether_a_result_obeys(rog, chair, monkeypatch):
    monkeypatch.setitem(SKILLS, "push", replace(SKILLS["push"], succeeded=lambda outcome: outcome.progress > 50))
    with pytest.raises(QualityError, match="does not do what was asked"):
        rog.generate(chair, "push it", seed=0)
