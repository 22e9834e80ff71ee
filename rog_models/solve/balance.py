"""Where the body's centre of mass must be, for the weight of what it carries or slides."""

import torch
from torch import Tensor

from rog_models.body.skeleton import FPS, HEEL, body_height
from rog_models.body.weight import body_mass, centre_of_mass
from rog_models.segment import Segment
from rog_models.signals import differences, dilated, ease, smoothed
from rog_models.solve.contact import ContactProblem
from rog_models.solve.tuning import SOLVE


def balance_of(problem: ContactProblem, segment: Segment) -> Tensor:
    """(T, 3), as in a `ContactProblem`.

    Body and load together are centred over the feet while the person stands, and where the body alone would be while
    they walk. The body leans into a push, and away from a pull, until its weight balances the friction.
    """
    motion, carry = problem.motion, segment.carry
    share = segment.mass / body_mass(body_height(motion.offsets.numpy()))
    engaged = carry.engaged() if carry else smoothed(dilated(motion.touching[:, :2].amax(-1), 6), 6)
    borne = carry.borne if carry else smoothed(ease(torch.from_numpy(problem.obstacle.height) / SOLVE.hover / 2), 2)
    velocity = (
        smoothed(differences(motion.anchor[:, :2]), 5) * FPS * (1 - borne[:, None]) * (motion.anchor[:, 2:] < 0.1)
    )
    sliding = velocity / velocity.norm(dim=-1, keepdim=True).clamp_min(SOLVE.moving_speed)

    over_feet = (problem.feet.toes - HEEL / 2 * problem.feet.R_world_foot[..., 0]).mean(1)[:, :2]
    standing = smoothed(1 - dilated(1 - motion.planted.amin(-1), 6), 4) * (1 - sliding.norm(dim=-1))
    centre = centre_of_mass(motion.joints)[:, :2].lerp(smoothed(over_feet, 4), standing[:, None])
    load = motion.from_object(segment.centre[None])[:, 0, :2]
    places = centre - share * borne[:, None] * (load - centre) + min(SOLVE.friction * share, SOLVE.most_lean) * sliding
    return torch.cat([places, engaged[:, None]], -1)
