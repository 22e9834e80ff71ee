"""The fingers, the mass and the events of an Interaction, as a ResultDetails and back."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from rog_models import Interaction
from rog_models.body.fingers import FINGER_JOINTS, SIDES
from rog_models.body.skeleton import PALMS
from rog_models.steps import HOLD_OUT
from rog_ros.mapping import Make, Message, basics
from rog_ros.mapping.scene_state import SceneState

GRASP, RELEASE, HANDOVER = range(3)  # As in Event.msg.
_ARRIVED = 0.005  # Metres from its last place, within which an object that is held out has come there.


def result_details(
    make: Make, clip: Interaction, header: Message, request_id: str, follows: str = "", continues: bool = False
) -> Message:
    """`header` is stamped with the clip's start. In a clip that `continues` another, a first hold is no new grasp."""
    moments = [
        (event.frame, GRASP if event.kind == "grasp" else RELEASE, SIDES.index(event.side))
        for event in clip.events
        if event.object_index == len(clip.others) and (event.frame or not continues)
    ]
    moments += [(frame, HANDOVER, int(clip.contacts[frame].argmax())) for frame in _handovers(clip)]
    return make(
        "rog_ros/ResultDetails",
        header=header,
        request_id=request_id,
        follows=follows,
        mass=clip.mass,
        finger_names=list(clip.finger_names),
        finger_rotations=clip.finger_rotations.ravel(),
        events=[_event(make, clip, header, request_id, *moment) for moment in sorted(moments, key=lambda m: m[0])],
    )


def details_of(details: Message, frames: int) -> dict[str, Any]:
    """The fields of an Interaction of so many frames that a ResultDetails holds. Raises ValueError."""
    if not np.isfinite(times := [event.time for event in details.events]).all() or times != sorted(times):
        raise ValueError("Its events are not in the order of time.")
    return {"finger_rotations": np.reshape(details.finger_rotations, (frames, FINGER_JOINTS, 4)), "mass": details.mass}


def _handovers(clip: Interaction) -> Iterator[int]:
    """The frames in which an object that is held out comes to where it stays."""
    ends = [*clip.action_starts[1:], clip.frames - 1]
    for action, first, last in zip(clip.actions, clip.action_starts, ends, strict=False):
        if action == HOLD_OUT and clip.contacts[last, :2].any():
            path = clip.anchor_path[first : last + 1]
            yield first + int(np.flatnonzero(np.linalg.norm(path - path[-1], axis=1) > _ARRIVED).max(initial=-1)) + 1


def _event(make: Make, clip: Interaction, header: Message, request: str, frame: int, kind: int, limb: int) -> Message:
    state = SceneState.at(clip, frame / clip.fps)
    palm = state.joint_positions[PALMS[limb]], Rotation.from_matrix(state.world_rotations[PALMS[limb]]).as_quat()
    return make(
        "rog_ros/Event",
        header=basics.header(make, header.frame_id, basics.nanoseconds(header.stamp) + round(state.time * 1e9)),
        request_id=request,
        kind=kind,
        time=state.time,
        limb=limb,
        limb_pose=basics.pose(make, *palm),
        anchor=basics.pose(make, state.in_world(clip.object_anchor), state.object_rotation),
    )
