"""How people stand and bend when their hands work at a given height, as seen in the clips."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from rog_models.body.kinematics import to_local, to_world
from rog_models.body.skeleton import ANKLES, PALMS, TOES, body_height
from rog_models.geometry.rotations import exp, inverted, log
from rog_models.motion import Motion
from rog_models.signals import interpolated
from training.data.clip import Clip

_LEVELS = torch.linspace(0.05, 0.7, 14)  # Of the palms, as shares of the body's height.


def facing_angles(motion: Motion) -> Tensor:
    """(T, 22, 3): each joint's rotation vector, the pelvis's relative to the way that the person faces."""
    return log(to_local(motion.body_moved(inverted(motion.person)).R_world_bone))


def posed(motion: Motion, angles: Tensor, person: Tensor) -> Tensor:
    """The world rotations for `facing_angles` and (T, 3) floor poses."""
    return replace(motion, R_world_bone=to_world(exp(angles))).body_moved(person).R_world_bone


@dataclass(frozen=True)
class Postures:
    angles: Tensor  # (levels, 22, 3)

    @classmethod
    def of(cls, clips: Sequence[Clip]) -> "Postures":
        levels, angles = [], []
        for clip in clips:
            for motion in (clip.motion[slice(*clip.hold, 3)], clip.motion[slice(*clip.hold, 3)].mirrored()):
                levels.append(motion.joints[:, PALMS, 2].amin(-1) / body_height(motion.offsets.numpy()))
                angles.append(facing_angles(motion))
        weights = (-(((_LEVELS[:, None] - torch.cat(levels)) / 0.06) ** 2) / 2).softmax(-1)
        return cls(torch.einsum("lt,tjc->ljc", weights, torch.cat(angles)))

    def adapted(self, motion: Motion, before: Tensor, after: Tensor, share: Tensor) -> Motion:
        """The motion with its hands' work moved between (T,) heights, by a (T,) share, on the same feet."""
        change = (self._at(after, motion) - self._at(before, motion)) * share[:, None, None]
        R_world_bone = posed(motion, facing_angles(motion) + change, motion.person)
        R_world_bone[:, ANKLES + TOES] = motion.R_world_bone[:, ANKLES + TOES]
        bent = replace(motion, R_world_bone=R_world_bone)
        return replace(bent, pelvis=motion.pelvis + (motion.joints - bent.joints)[:, TOES].mean(1))

    def _at(self, height: Tensor, motion: Motion) -> Tensor:
        level = (height / body_height(motion.offsets.numpy()) - _LEVELS[0]) / (_LEVELS[1] - _LEVELS[0])
        return interpolated(self.angles, level.clamp(0, len(_LEVELS) - 1))
