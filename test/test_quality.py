"""Each figure on a case whose answer is known."""

from dataclasses import replace

import pytest
import torch

from rog_models.body.skeleton import PALMS, default_offsets, rest_positions
from rog_models.gate import faults
from rog_models.geometry.furniture import block
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.quality import figures, measure, outcome_of

FRAMES = 100
RAMP = torch.linspace(0, 1, FRAMES)[:, None]


def effect_of(motion, shape):
    return outcome_of(motion, shape).effect


@pytest.fixture(scope="module")
def box():
    mesh = block((0.4, 0.4, 0.4))
    return Shape.of(mesh.vertices, mesh.faces, cells=20_000)


@pytest.fixture
def still():
    """A T-pose, with the object a metre ahead."""
    offsets = default_offsets()
    pelvis, anchor = torch.from_numpy(rest_positions(offsets)[0]), torch.tensor([1.0, 0, 0])
    parts = pelvis, torch.eye(3).expand(22, 3, 3), anchor, torch.eye(3), torch.zeros(4), torch.ones(2)
    return Motion(torch.from_numpy(offsets), *(part.expand(FRAMES, *part.shape) for part in parts))


def test_nothing_happening_scores_zero(still, box):
    measured = figures(still, box)
    assert measured.pop("clearance") == 5 and set(measured.values()) == {0}
    assert effect_of(still, box) == "other"


def test_an_object_that_moves_by_itself_is_unheld(still, box):
    pushed, pulled = (replace(still, anchor=still.anchor + RAMP * torch.tensor([x, 0, 0])) for x in (1, -0.3))
    assert figures(pushed, box)["unheld"] == 1
    assert (effect_of(pushed, box), effect_of(pulled, box)) == ("push", "pull")


def test_a_lift_must_end_on_the_floor(still, box):
    up = torch.tensor([0, 0, 0.3])
    assert effect_of(replace(still, anchor=still.anchor + RAMP * up), box) is None
    assert effect_of(replace(still, anchor=still.anchor + (torch.pi * RAMP).sin() * up), box) == "lift"


def test_gliding_feet_slide(still, box):
    gliding = replace(still, pelvis=still.pelvis + RAMP * torch.tensor([0, 0.3, 0]))
    ankle_weight = 2 - 2 ** (-default_offsets()[10, 2] / 0.08)
    assert figures(gliding, box)["slide"] == pytest.approx(30 / FRAMES * (1 + ankle_weight) / 2, rel=1e-3)


def test_a_palm_that_creeps_over_the_surface_slips(still, box):
    under_palm = still.joints[0, PALMS[0]] + torch.tensor([0, 0.15, -0.42])
    measured = figures(replace(still, anchor=under_palm + RAMP * torch.tensor([0.099, 0, 0])), box)
    assert (measured["contact"], measured["slip"]) == pytest.approx((1, 1), abs=1e-3)


def test_an_object_in_the_legs_and_the_floor(still, box):
    measured = figures(replace(still, anchor=torch.tensor([0, 0, -0.03]).expand(FRAMES, 3)), box)
    assert (measured["through_body"], measured["sunk"]) == pytest.approx((1, 3))


def test_a_result_carries_about_the_exact_figures(clip):
    for name, exact in measure(clip).items():
        assert clip.quality[name] == pytest.approx(exact, rel=0.3, abs=0.02), name


def test_a_hand_inside_the_object_is_a_fault(still, box):
    fingertip = still.joints[0, PALMS[0]] + torch.tensor([0, 0.079, 0])
    measured = figures(replace(still, anchor=(fingertip + torch.tensor([0, 0.15, -0.2])).expand(FRAMES, 3)), box)
    assert measured["penetration"] == pytest.approx(5, abs=0.5)
    assert "penetration" in " ".join(faults(measured))
