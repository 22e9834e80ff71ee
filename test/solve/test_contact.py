from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from rog_models.body import limits
from rog_models.body.kinematics import to_local
from rog_models.body.skeleton import PALMS, TOE_HEIGHT, TOES, WRISTS, default_offsets
from rog_models.gate import faults
from rog_models.geometry.furniture import block
from rog_models.geometry.grid import field_at
from rog_models.geometry.rotations import exp, log
from rog_models.quality import figures, measure
from rog_models.signals import smoothed
from rog_models.solve.contact import ContactProblem
from rog_models.solve.refit import refit
from rog_models.solve.resting import settle


def drift(frames, size, *shape):
    noise = smoothed(torch.randn(frames, *shape, 3), 8)
    return size * noise / noise.std()


@pytest.mark.parametrize("seed", range(3))
def test_a_drifting_motion_is_made_clean(rog, seed):
    box = rog.prepare(block((0.4, 0.45, 0.5)))
    motion = box.motion(rog.generate(box, "carry it", seed=0, goal=(2, 0)))
    torch.manual_seed(seed)
    frames, shape = len(motion), box.shape
    rough = replace(
        motion,
        pelvis=motion.pelvis + drift(frames, 0.03),
        R_world_bone=exp(drift(frames, 0.04, 22)) @ motion.R_world_bone,
        anchor=motion.anchor + drift(frames, 0.02),
    )
    solved = ContactProblem.of(settle(rough, shape), shape).solve()
    before, after = figures(rough, shape), figures(solved, shape)
    assert faults(before)
    assert not faults(after)
    assert after["skate"] < 0.3 and after["slip"] < 2 and after["sunk"] < 0.01

    first = int(solved.touching.amax(-1).argmax())
    assert_close(solved.anchor[:first], solved.anchor[:1].expand(first, 3))
    assert (solved.joints[:, TOES, 2] - TOE_HEIGHT)[solved.planted > 0.5].abs().mean() < 0.002


def test_palms_rest_on_the_surface_and_face_it(motion, chair):
    holding = motion.touching[:, :2] > 0.5
    palms = motion.in_object(motion.joints[:, PALMS])[holding]
    outward = torch.tensor([field_at(chair.shape.distances, palm)[1] for palm in palms.tolist()])
    backs_of_hands = motion.R_world_bone[:, WRISTS, :, 2] @ motion.R_world_object
    assert 0.005 < chair.shape.distance(palms).mean() < 0.03
    assert (backs_of_hands[holding] * outward).sum(-1).mean() > 0.75


def test_joints_keep_within_their_limits(motion):
    angles = log(to_local(motion.R_world_bone))[:, 1:]
    assert ((angles >= limits.LOWEST[1:] - 1e-3) & (angles <= limits.HIGHEST[1:] + 1e-3)).all()


def test_an_object_that_moves_untouched_gets_a_hand_on_it(motion, chair):
    settled = settle(replace(motion, touching=0.3 * motion.touching), chair.shape)
    assert settled.touching[settled.anchor[:, 2] > 0.1].amax(-1).all()
    assert settled.anchor[:, 2].max() > 0.15


@pytest.mark.parametrize("height", [1.6, 1.9])
def test_a_clip_is_refitted_to_another_body(clip, height):
    refitted = refit(clip, default_offsets(height))
    assert np.allclose(refitted.rest_offsets, default_offsets(height))
    assert np.allclose(refitted.object_position, clip.object_position, atol=1e-5)
    assert not faults(measure(refitted))
