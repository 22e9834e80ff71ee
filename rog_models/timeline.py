"""Results that continue each other, on one timeline."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from rog_models.errors import InputError
from rog_models.interaction import Interaction

TOLERANCE = 0.02  # Metres, between the last frame of one clip and the first of the next.

Track = list[tuple[int, Interaction]]  # For one object: the clips that have it, each after the frame that it starts in.


def joined(clips: Sequence[Interaction]) -> Interaction:
    """See `Interaction.join`."""
    if not clips:
        raise InputError("There are no clips to join.")
    for number, (first, second) in enumerate(pairwise(clips), start=2):
        jump = np.linalg.norm(first.joint_positions[-1] - second.joint_positions[0], axis=-1).max()
        if first.fps != second.fps or jump > TOLERANCE:
            raise InputError(f"Clip {number} starts {jump:.2f} m from the end of the one before; make it with after.")
    clips = list(accumulate(clips, lambda earlier, clip: clip.with_fingers_from(earlier)))
    *starts, last = accumulate((clip.frames - 1 for clip in clips), initial=0)
    timed = list(zip(starts, clips, strict=True))
    are_known = all(len(clip.action_starts) == len(clip.actions) for clip in clips)
    about: dict[str, Any] = {
        "command": ", then ".join(clip.command for clip in clips),
        "seed": clips[0].seed,
        "actions": tuple(action for clip in clips for action in clip.actions),
        "action_starts": tuple(start + frame for start, clip in timed for frame in clip.action_starts if are_known),
    }
    for name in "joint_positions", "joint_rotations", "finger_rotations":
        about[name] = np.concatenate([getattr(clip, name)[bool(index) :] for index, clip in enumerate(clips)])
    *others, own = (_laid_out(track, last + 1, about) for track in _tracks(timed) or [timed[:1]])
    return replace(own, others=tuple(others))


def _tracks(timed: Track) -> list[Track]:
    """In the order in which the objects were last seen."""
    tracks: list[Track] = []
    for start, clip in timed:
        for each in clip.by_object():
            known = next((track for track in tracks if _is_handed_on(track[-1][1], each)), [])
            tracks = [*(track for track in tracks if track is not known), [*known, (start, each)]]
    return tracks


def _is_handed_on(earlier: Interaction, later: Interaction) -> bool:
    is_alike = earlier.object_vertices.shape == later.object_vertices.shape
    return is_alike and math.dist(earlier.anchor_path[-1], later.anchor_path[0]) < TOLERANCE


def _laid_out(track: Track, frames: int, about: dict[str, Any]) -> Interaction:
    """One object over all the frames."""
    first = track[0][1].at_frames(np.zeros(frames, int))
    positions, rotations, contacts = first.object_position, first.object_rotation, np.zeros((frames, 4), bool)
    for start, clip in track:
        own = np.arange(frames - start).clip(max=clip.frames - 1)
        positions[start:], rotations[start:] = clip.object_position[own], clip.object_rotation[own]
        contacts[start : start + clip.frames] = clip.contacts
    rotations[1:] *= np.cumprod(np.where((rotations[1:] * rotations[:-1]).sum(axis=1) < 0, -1, 1))[:, None]
    return replace(first, object_position=positions, object_rotation=rotations, contacts=contacts, **about)
