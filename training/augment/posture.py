"""How people stand and bend when their hands work at a given height, as seen in the clips."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from rog_models.body.kinematics import to_local, to_world
from rog_models.body.postures import Postures
from rog_models.body.skeleton import ANKLES, PALMS, TOES, body_height
from rog_models.geometry.rotations import exp, inverted, log
from rog_models.motion import Motion
from training.data.clip import Clip

_LEVELS, _USUAL_REACH = (0.05, 0.7), 0.22  # Of the palms, as shares of the body's height.


def facing_angles(motion: Motion) -> Tensor:
    """(T, 22, 3): each joint's rotation vector, the pelvis's relative to the way that the person faces."""
    return log(to_local(motion.body_moved(inverted(motion.person)).R_world_bone))


def posed(motion: Motion, angles: Tensor, person: Tensor) -> Tensor:
    """The world rotations for `facing_angles` and (T, 3) floor poses."""
    return replace(motion, R_world_bone=to_world(exp(angles))).body_moved(person).R_world_bone


def postures_of(clips: Sequence[Clip]) -> Postures:
    """From the frames in which a hand holds on, each also mirrored. The lower palm is the one that counts."""
    places, angles = [], []
    for clip in clips:
        for motion in (clip.motion[slice(*clip.hold, 3)], clip.motion[slice(*clip.hold, 3)].mirrored()):
            joints = motion.body_moved(inverted(motion.person)).joints / body_height(motion.offsets.numpy())
            reach = joints[:, PALMS, 0].amax(-1) - joints[:, ANKLES, 0].mean(-1)
            places.append(torch.stack([joints[:, PALMS, 2].amin(-1), reach], -1))
            angles.append(facing_angles(motion))
    return Postures.fitted(torch.cat(places), torch.cat(angles))


def adapted(motion: Motion, postures: Postures, before: Tensor, after: Tensor, share: Tensor) -> Motion:
    """The motion with its hands' work moved between (T,) heights, by a (T,) share, on the same feet."""
    height, reach = body_height(motion.offsets.numpy()), torch.full_like(before, _USUAL_REACH)
    was, wanted = (postures.at((each / height).clamp(*_LEVELS), reach) for each in (before, after))
    R_world_bone = posed(motion, facing_angles(motion) + (wanted - was) * share[:, None, None], motion.person)
    R_world_bone[:, ANKLES + TOES] = motion.R_world_bone[:, ANKLES + TOES]
    bent = replace(motion, R_world_bone=R_world_bone)
    return replace(bent, pelvis=motion.pelvis + (motion.joints - bent.joints)[:, TOES].mean(1))
