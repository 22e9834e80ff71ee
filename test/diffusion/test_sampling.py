from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from rog_models import Synthesizer
from rog_models.config import Guidance
from rog_models.diffusion.features import PAPER_WIDTH, Features
from rog_models.diffusion.guidance import guided_by_lbfgs
from rog_models.diffusion.schedule import NOISE, SIGNAL, denoised, noised
from rog_models.gate import faults
from rog_models.geometry.keypoints import distance_field, key_points
from rog_models.geometry.rotations import exp
from rog_models.solve.field import fitted_to_field


def test_the_schedule_runs_from_clean_to_noise():
    assert_close(SIGNAL**2 + NOISE**2, torch.ones(1000))
    assert SIGNAL[-1] < 1e-3
    assert NOISE[9].item() == pytest.approx(0.025, abs=0.002)


@pytest.mark.parametrize(("step", "to_step"), [(999, 998), (900, 300), (1, 0)])
def test_steps_with_the_true_motion_keep_to_the_forward_process(step, to_step):
    torch.manual_seed(0)
    clean, noise, fresh = torch.ones(1, 50_000), torch.randn(1, 50_000), torch.randn(1, 50_000)
    noisy = noised(clean, torch.tensor([step]), noise)
    assert_close(
        denoised(noisy, clean, step, to_step), noised(clean, torch.tensor([to_step]), noise), atol=1e-4, rtol=0
    )
    drawn = denoised(noisy, clean, step, to_step, fresh)
    assert drawn.mean().item() == pytest.approx(SIGNAL[to_step].item(), abs=0.02)
    assert drawn.std().item() == pytest.approx(NOISE[to_step].item(), rel=0.02)


@pytest.mark.parametrize("way", ["lbfgs", "solver"])
def test_guidance_moves_a_motion_towards_the_field(motion, chair, way):
    torch.manual_seed(0)
    motion, points = motion[::10], key_points(chair.shape, 0)
    placed = motion.from_object(points)
    target = distance_field(motion.joints, placed)
    bent = replace(
        motion, pelvis=motion.pelvis + 0.03, R_world_bone=exp(0.08 * torch.randn(22, 3)) @ motion.R_world_bone
    )

    def field_of(flat):
        return Features.unpack(flat).distance_field(motion.offsets[None], points[None])

    flat = Features.of(bent, torch.zeros(len(bent), 3), points).pack(PAPER_WIDTH)[None]
    if way == "lbfgs":
        guided = field_of(guided_by_lbfgs(flat, field_of, target[None], 10))[0]
    else:
        guided = distance_field(fitted_to_field(bent, points, target).joints, placed)
    assert (guided - target).square().mean() < (field_of(flat)[0] - target).square().mean() / 3


def test_the_paper_sampler_takes_a_thousand_steps_on_the_same_weights(chair):
    stages = []
    rog = Synthesizer(sampler="paper", solve=True)
    clip = rog.generate(chair, "push the chair", seed=0, progress=lambda stage, _: stages.append(stage))
    assert stages.count("sampling") in (1000, 2000, 3000)  # By the number of rounds.
    assert not faults(clip.quality)


def test_guidance_steadies_the_palms_on_the_object(chair):
    guided, unguided = (
        Synthesizer(solve=False, guidance=Guidance(steps)).variations(chair, "carry the chair", 4, seed=0)
        for steps in (10, 0)
    )
    slips = [np.mean([clip.quality["slip"] for clip in clips]) for clips in (guided, unguided)]
    assert slips[0] < 0.8 * slips[1]
    assert all(np.abs(a.joint_positions - b.joint_positions).max() < 0.3 for a, b in zip(guided, unguided, strict=True))
