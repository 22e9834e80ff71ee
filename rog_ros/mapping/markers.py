"""What RViz draws. Shapes are locked to the frames of `tf_tree`, so TF moves them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rog_models import Interaction
from rog_models.body.mannequin import mannequin
from rog_models.geometry.coarse import simplified
from rog_ros.mapping import Make, Message, basics
from rog_ros.mapping.scene_state import FrameNames, SceneState
from rog_ros.mapping.trajectories import LIMB_JOINTS

MAX_DRAWN_TRIANGLES = 20_000  # RViz rebuilds a frame-locked marker for every picture.

_SPHERE, _LINE_STRIP, _LINE_LIST, _SPHERE_LIST, _TRIANGLE_LIST = 2, 4, 5, 7, 11
_ADD, _DELETE = 0, 2
_WOOD, _BLUE, _YELLOW, _GREEN = (214, 150, 84), (60, 140, 255), (255, 214, 60), (50, 220, 110)
_GREY = 188, 194, 204
_KEY_POINT_SIZE, _CONTACT_SIZE, _PATH_WIDTH, _IDF_WIDTH = 0.025, 0.09, 0.012, 0.003  # Metres.
_PATH_POINTS = 2000
_IDF_RANGE = 1.0  # Metres. An IDF line goes from red at no distance to blue at this one.


def scene_markers(make: Make, clip: Interaction, frames: FrameNames, shapes: Sequence[Message] = ()) -> Message:
    """A MarkerArray for the whole clip: its `shape_markers`, unless they are given, and key_points and path."""
    path = clip.anchor_path if clip.has_object else clip.joint_positions[:, 0] * (1, 1, 0)
    object_, shown = frames.link("object"), _ADD if clip.has_object else _DELETE
    others = [
        _marker(make, "key_points", _SPHERE_LIST, object_, _YELLOW, _KEY_POINT_SIZE, clip.key_points, action=shown),
        _marker(make, "path", _LINE_STRIP, frames.world, _BLUE, _PATH_WIDTH, path[:: clip.frames // _PATH_POINTS + 1]),
    ]
    return make("visualization_msgs/MarkerArray", markers=[*(shapes or shape_markers(make, clip, frames)), *others])


def shape_markers(make: Make, clip: Interaction, frames: FrameNames) -> list[Message]:
    """The namespaces body and object, which are the same for every clip with this body and this mesh."""
    mesh: tuple[Any, Any] = clip.object_vertices, clip.object_faces
    vertices, faces = simplified(*mesh, MAX_DRAWN_TRIANGLES) if clip.has_object else mesh
    shown = _ADD if clip.has_object else _DELETE  # An earlier result's object must go.
    body = [
        _marker(make, "body", _TRIANGLE_LIST, frames.joint(part.bone), part.color, 1, part.vertices[part.faces], id=n)
        for n, part in enumerate(mannequin(clip.rest_offsets).parts())
    ]
    return [
        *body,
        _marker(make, "object", _TRIANGLE_LIST, frames.link("object"), _WOOD, 1, vertices[faces], action=shown),
    ]


def part_marker(make: Make, name: str, vertices: Any, faces: Any, frame: str) -> Message:
    """A part of the world, in a namespace of its name."""
    return _marker(make, name, _TRIANGLE_LIST, frame, _GREY, 1, vertices[faces], frame_locked=False)


def overlay_markers(make: Make, state: SceneState, frames: FrameNames) -> Message:
    """A MarkerArray for one time: `contacts`, and `idf`, each joint's distance to its nearest key point."""
    markers = [
        _marker(
            make,
            "contacts",
            _SPHERE,
            frames.joint(joint),
            _GREEN,
            _CONTACT_SIZE,
            id=limb,
            action=_ADD if on else _DELETE,
        )
        for limb, (joint, on) in enumerate(zip(LIMB_JOINTS, state.contacts, strict=True))
    ]
    joints, points = state.joint_positions, state.key_points
    field = np.linalg.norm(joints[:, None] - points, axis=-1)
    far = np.minimum(field.min(axis=1) / _IDF_RANGE, 1).repeat(2).tolist()
    colors = [make("std_msgs/ColorRGBA", r=1 - share, g=0.3, b=share, a=1.0) for share in far]
    lines = np.stack([joints, points[field.argmin(axis=1)]], axis=1)
    shown = _ADD if state.clip.has_object else _DELETE
    markers.append(
        _marker(make, "idf", _LINE_LIST, frames.world, _BLUE, _IDF_WIDTH, lines, colors=colors, action=shown)
    )
    return make("visualization_msgs/MarkerArray", markers=markers)


def _marker(
    make: Make, ns: str, kind: int, frame: str, rgb: tuple[int, ...], size: float, points: Any = (), **more: Any
) -> Message:
    red, green, blue = (channel / 255 for channel in rgb)
    return make(
        "visualization_msgs/Marker",
        header=basics.header(make, frame),  # Time zero asks for the latest transform.
        ns=ns,
        type=kind,
        pose=basics.pose(make, (0, 0, 0)),
        scale=basics.vector(make, (size, size, size)),
        color=make("std_msgs/ColorRGBA", r=red, g=green, b=blue, a=1.0),
        points=[make("geometry_msgs/Point", x=x, y=y, z=z) for x, y, z in np.reshape(points, (-1, 3)).tolist()],
        **{"frame_locked": True} | more,
    )
