"""What each network is trained to minimise."""

import math
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from rog_models.body.skeleton import ELBOWS, PALMS, SHOULDERS, TOES, WRISTS
from rog_models.diffusion.conditions import Conditions
from rog_models.diffusion.features import PAPER_WIDTH, Features
from rog_models.diffusion.generator import Generator
from rog_models.diffusion.relation import RelationModel, scaled_field
from rog_models.diffusion.schedule import STEPS, noised, step_at
from rog_models.geometry.keypoints import distance_field
from rog_models.runtime import autocast
from training.presets import Recipe

KNOWN_NOISE = 0.2  # At most, as a multiple of the signal.


def generator_losses(generator: Generator, flat: Tensor, conditions: Conditions, recipe: Recipe) -> dict[str, Tensor]:
    """The paper's Eq. 8, and the other losses that the recipe gives a weight."""
    truth, present = Features.unpack(flat), conditions.present
    conditions = conditions._replace(text_mask=(torch.rand_like(flat[:, 0, 0]) >= recipe.text_dropout).float())
    step = _decisive_steps(flat, *recipe.model.noise_range) if recipe.model.noise_range else _even_steps(flat)
    clean, estimate = _estimate(generator, truth, conditions, step, recipe)
    joints, points = generator.unpacked(estimate, conditions.key_points).posed(
        conditions.offsets, conditions.key_points
    )
    error = estimate - clean
    field_error = distance_field(joints, points) - distance_field(truth.joints, truth.key_points)
    losses = {"rec": _mean_square(error, present), "idf": recipe.idf_weight * _mean_square(field_error, present)}
    if recipe.velocity_weight:
        losses["velocity"] = recipe.velocity_weight * _mean_square(error.diff(dim=1), present[:, 1:])
    if recipe.joint_weight:
        losses["joints"] = recipe.joint_weight * _mean_square((joints - truth.joints)[:, :, PALMS + TOES], present)
    if recipe.track_weight:
        losses["track"] = recipe.track_weight * _mean_square(error[..., PAPER_WIDTH:], present)
    return losses


def relation_losses(
    relation: RelationModel, generator: Generator, flat: Tensor, conditions: Conditions, recipe: Recipe
) -> dict[str, Tensor]:
    """The paper's Eq. 9, for one of three inputs.

    - `noise` is the paper's. It is not what guidance shows the model, which then pulls hands in, sometimes too far.
    - `estimates` are the generator's own, which is what guidance shows it. But they are already least-squares guesses
      at the same truth, so little of their error can be told from them, and the model learns mostly to smooth.
    - `drift` is the truth with the arms and the object wandering, which can be told: hands slip and leave the object.
    """
    truth = Features.unpack(flat)
    clean = scaled_field(distance_field(truth.joints, relation.points(truth.key_points)))
    step = _even_steps(flat)
    if recipe.relation_input == "noise":
        given = noised(clean, step, torch.randn_like(clean))
    else:
        frames = _drifted(truth) if recipe.relation_input == "drift" else _guess(generator, truth, conditions, recipe)
        given = scaled_field(frames.distance_field(conditions.offsets, relation.points(conditions.key_points)))
        step = step % 10
    with _precision(flat.device, recipe):
        refined = relation(given, step, conditions)
    error, present = refined - clean, conditions.present
    losses = {"idf": _mean_square(error, present)}
    if recipe.relation_input == "drift":  # The palms are 2 rows of 24, and the ones that show.
        holding = truth.contacts[..., :2, None]
        losses["grip"] = 4 * _mean_square(error[:, :, PALMS] * holding, present)
        slip = error[:, :, PALMS].diff(dim=1) * holding[:, 1:] * holding[:, :-1]
        losses["slip"] = 30 * _mean_square(slip, present[:, 1:])
    return losses


@torch.no_grad()
def _guess(generator: Generator, truth: Features, conditions: Conditions, recipe: Recipe) -> Features:
    estimate = _estimate(generator, truth, conditions, _decisive_steps(truth.joints, 0.3, 4), recipe)[1]
    return generator.unpacked(estimate, conditions.key_points)


def _drifted(truth: Features) -> Features:
    """By about 5 cm at the palms and 1 cm at the object, changing course every 2 to 12 key frames."""

    def wander(values: Tensor) -> Tensor:
        turns = values.shape[1] // int(torch.randint(2, 13, ())) + 2
        course = torch.randn(len(values), values[0, 0].numel(), turns, device=values.device)
        return interpolate(course, values.shape[1], mode="linear").mT.reshape(values.shape)

    rows, arms = truth.bone_rows.clone(), SHOULDERS + ELBOWS + WRISTS
    rows[:, :, arms] += 0.15 * wander(rows[:, :, arms])
    return truth._replace(bone_rows=rows, anchor=truth.anchor + 0.007 * wander(truth.anchor))


def _estimate(
    generator: Generator, truth: Features, conditions: Conditions, step: Tensor, recipe: Recipe
) -> tuple[Tensor, Tensor]:
    clean = generator.scaler(generator.packed(truth, conditions.key_points))
    noise = torch.randn_like(clean)
    noisy = noised(clean, step, noise)
    if recipe.model.window:  # The known frames will be the generator's own, which are not exact.
        noisy = (clean + KNOWN_NOISE * torch.rand_like(clean[:, :1, :1]) * noise).where(conditions.known, noisy)
    with _precision(clean.device, recipe):
        return clean, generator(noisy, step, conditions)


def _precision(device: torch.device, recipe: Recipe) -> AbstractContextManager[object]:
    return autocast(device) if recipe.mixed_precision else nullcontext()


def _even_steps(clips: Tensor) -> Tensor:
    return torch.randint(STEPS, (len(clips),), device=clips.device)


def _decisive_steps(clips: Tensor, least: float, most: float) -> Tensor:
    """Steps even in the logarithm of the noise. A clip's numbers repeat each other so much that what it shows
    is decided where the noise is several times the signal, which uniform steps seldom reach."""
    return step_at(clips.new_empty(len(clips)).uniform_(math.log(least), math.log(most)).exp())


def _mean_square(error: Tensor, present: Tensor) -> Tensor:
    return (error.flatten(2).square().mean(-1) * present).sum() / present.sum()
