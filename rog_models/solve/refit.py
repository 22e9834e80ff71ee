"""A finished interaction, solved again for another body."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import ArrayLike

from rog_models.body.skeleton import TOES, checked_offsets
from rog_models.errors import QualityError
from rog_models.gate import faults
from rog_models.interaction import Interaction
from rog_models.prepared import PreparedObject
from rog_models.quality import figures
from rog_models.solve.contact import ContactProblem
from rog_models.solve.grips import HandPoses
from rog_models.world.clearance import FAR


def refit(clip: Interaction, rest_offsets: ArrayLike) -> Interaction:
    """The object moves as it did; the new body keeps the grips and the footsteps."""
    if clip.moves_others or clip.quality.get("clearance", np.inf) < 100 * FAR - 1e-3:
        raise QualityError("This clip passes close to other things, which another body might hit. Generate a new one.")
    prepared = PreparedObject.within(clip)
    old = prepared.motion(clip)
    new = replace(old, offsets=torch.from_numpy(checked_offsets(rest_offsets)))
    new = replace(new, pelvis=old.pelvis + (old.joints - new.joints)[:, TOES].mean(1))
    solved = ContactProblem.of(new, prepared.shape, HandPoses.of(old), trust_steps=True).solve()
    quality = clip.quality | figures(solved, prepared.shape)
    if found := faults(quality):
        raise QualityError(f"This clip does not suit that body ({'; '.join(found)}). Generate a new one for it.")
    key_points = torch.tensor(clip.key_points - clip.object_anchor)
    about = {"command": clip.command, "seed": clip.seed, "actions": clip.actions, "quality": quality}
    about |= {name: getattr(clip, name) for name in ("action_starts", "part", "part_origin", "mass")}
    return prepared.interaction(solved, key_points, **about).among(clip.others)
