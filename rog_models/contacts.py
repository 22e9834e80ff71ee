"""Contacts, as intervals of time and as a mask over frames, and finding them in a motion that does not state them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rog_models.body.skeleton import ANKLES, FPS, HEEL, PALMS, TOES
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from rog_models.signals import debounced, differences, runs, smoothed

HANDS, FEET = ("left_hand", "right_hand"), ("left_foot", "right_foot")
NEAR = 0.1  # Metres from the surface, within which a palm or a toe may be touching.
STILL = 0.3  # m/s, under which a palm keeps its place on the object and a toe on the floor.
MOVING = 0.15  # m/s, over which the object counts as moved.

Surface = Literal["object", "world"]


class Contact(NamedTuple):
    """A site of the body on the object or on the world, during the frames [start, stop).

    An end that is None is open: the contact began before the segment, or goes on after it.
    """

    site: str  # One of `HANDS` or `FEET`, or the name of a capsule of the body, such as "hips".
    on: Surface
    start: int | None
    stop: int | None

    def span(self, frames: int) -> tuple[int, int]:
        """Its start and stop within a segment of this length."""
        return self.start or 0, frames if self.stop is None else self.stop


def contacts_from(mask: Tensor, sites: Sequence[str], on: Surface) -> list[Contact]:
    """The contacts of a (T, sites) mask from 0 to 1, site by site and then in order of time."""
    columns = zip(sites, (mask > 0.5).unbind(1), strict=True)
    return [Contact(site, on, start, stop) for site, column in columns for start, stop in runs(column)]


def mask_of(contacts: Iterable[Contact], sites: Sequence[str], on: Surface, frames: int) -> Tensor:
    """(T, sites): 1 where a site is in contact, else 0. The inverse of `contacts_from`."""
    mask = np.zeros((frames, len(sites)), np.float32)
    for contact in contacts:
        if contact.on == on and contact.site in sites:
            mask[max(contact.start or 0, 0) : contact.stop, sites.index(contact.site)] = 1
    return torch.from_numpy(mask)


def with_detected_contacts(motion: Motion, shape: Shape) -> Motion:
    """The motion with `touching` and `planted` read from its geometry.

    A palm holds when it is near the surface and keeps its place there. A foot touches the object when it is near
    while the object moves with no hand on it, and stands when it is slow.
    """
    limbs = motion.in_object(motion.joints[:, PALMS + TOES])
    near, drift = shape.distance(limbs) < NEAR, _speed(limbs, 1.5)
    hands = debounced(near[:, :2] & (drift[:, :2] < STILL), shortest=15, bridge=20)
    feet = near[:, 2:] & ((_speed(motion.anchor, 1.5) > MOVING) & ~hands.any(-1))[:, None]
    touching = torch.cat([hands, debounced(feet, shortest=4, bridge=4)], -1)
    return replace(motion, touching=touching.float(), planted=(_speed(motion.joints[:, TOES], 1) < STILL).float())


def planted_feet(motion: Motion, still: Tensor | float = 0.12) -> Tensor:
    """(T, 2): 1 where a foot's toes or its heel move at under `still` m/s. The default suits a solved motion."""
    toes = motion.joints[:, TOES]
    ends = torch.stack([toes, toes - HEEL * motion.R_world_bone[:, ANKLES, :, 0]], 2)
    speed = differences(ends).norm(dim=-1).amin(-1) * FPS
    speed[0] = speed[min(1, len(speed) - 1)]
    return (speed < still).float()


def _speed(points: Tensor, blur: float) -> Tensor:
    """m/s of (T, ..., 3) points, after a blur of so many frames."""
    return differences(smoothed(points, blur)).norm(dim=-1) * FPS
