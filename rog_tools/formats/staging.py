"""Puts a body, the objects and a world into one scene, with what engines expect: a root bone, events and steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from rog_models.body.events import Event
from rog_models.errors import InputError
from rog_models.interaction import Interaction
from rog_tools.avatar.avatar import Avatar
from rog_tools.avatar.rig import Array, affine, rigid, split_matrix, transformed
from rog_tools.formats.axes import R_YUP_WORLD
from rog_tools.formats.gltf import Gltf, Json
from rog_tools.formats.meshes import OBJECT_COLOR, WORLD_COLOR, mesh_node
from rog_tools.formats.root_motion import add_root, root_path
from rog_tools.formats.scene import Scene, name_uniquely

if TYPE_CHECKING:
    from rog_models.world.part import Part

_DIGITS = 6  # After the point, of the numbers in events.


@dataclass(frozen=True, kw_only=True)
class EngineOptions:
    """How a .glb, .vrma, .usdz or .events.json holds the motion. Other formats have no such choices."""

    in_place: bool = False
    """For engines: take the travel and heading out, so that the person stays at the origin, facing +Z."""
    split_steps: bool = False
    """For engines: one named animation for each step, in place of one for all."""
    no_root_bone: bool = False
    """For engines: let the hips carry the travel, with no root bone below them."""


class Take(NamedTuple):
    """One named animation."""

    name: str
    frames: range  # Of the whole clip.
    extras: Json


def staged(
    clip: Interaction, avatar: Avatar, scenery: Sequence["Part"], options: EngineOptions
) -> tuple[Scene, list[Take]]:
    """The scene for a clip that was made for the avatar's `rest_offsets`, and the animations to write."""
    scene, path = avatar.scene(clip), root_path(clip)
    if not options.no_root_bone:
        add_root(scene, path)
    own = list(scene.poses)
    for each in clip.by_object():
        scene.objects.append(_add_object(scene, each, (each.part if clip.others else "") or "Object"))
    if scenery:
        meshes = (mesh_node(scene.document, p.name, p.vertices, p.mesh.faces, WORLD_COLOR) for p in scenery)
        world = _add_root_node(scene.document, "World", [scene.document.add("nodes", node) for node in meshes])
        scene.poses |= {world: np.tile(np.eye(4), (clip.frames, 1, 1))} if options.in_place else {}
    if options.in_place:
        scene.travel, T_root_world = path, np.linalg.inv(path)
        scene.poses = {node: T_root_world @ poses for node, poses in scene.poses.items()}
    for node in scene.objects:
        scene.document["nodes"][node].update(split_matrix(scene.poses[node][0]))
    name_uniquely(scene.document, first=[*scene.bones.values(), *own, *scene.held, *scene.objects[::-1]])
    spans = steps_of(clip) if options.split_steps else {clip.command: range(clip.frames)}
    return scene, [Take(name, frames, _extras(scene, clip, frames)) for name, frames in spans.items()]


def steps_of(clip: Interaction) -> dict[str, range]:
    """The frames of each step, by a name such as `2_push`. A step ends in the frame in which the next begins."""
    if len(clip.actions) > 1 and len(clip.action_starts) != len(clip.actions):
        raise InputError("This clip does not say where its steps begin, so it cannot be split. Generate it again.")
    bounds = pairwise([0, *clip.action_starts[1:], clip.frames - 1])
    steps = enumerate(zip(clip.actions or [clip.command], bounds, strict=True), start=1)
    return {"_".join([str(n), *action.split()]): range(first, last + 1) for n, (action, (first, last)) in steps}


def _add_root_node(document: Gltf, name: str, children: list[int]) -> int:
    document.roots.append(document.add("nodes", {"name": name, "children": children}))
    return document.roots[-1]


def _add_object(scene: Scene, clip: Interaction, name: str) -> int:
    """Add a moving node for the object, with its own materials if it has any."""
    document = scene.document
    if clip.object_glb:
        node = _add_root_node(document, name, document.merge_scene(Gltf.parse(clip.object_glb)))
    else:
        node = document.add("nodes", mesh_node(document, name, clip.object_vertices, clip.object_faces, OBJECT_COLOR))
        document.roots.append(node)
    rotations = R_YUP_WORLD @ Rotation.from_quat(clip.object_rotation).as_matrix() @ R_YUP_WORLD.T
    scene.poses[node] = affine(rotations, clip.object_position @ R_YUP_WORLD.T)
    return node


def _extras(scene: Scene, clip: Interaction, frames: range) -> Json:
    part = clip.at_frames(np.array(frames))
    contacts = np.any([part.contacts, *(other.contacts for other in part.others)], axis=0)
    # A step that begins with the object in hand has its own grasp, so that it can be played alone.
    events = [event._replace(frame=event.frame + frames.start) for event in part.events if event.kind != "footfall"]
    events += [event for event in clip.events if event.kind == "footfall" and event.frame in frames[1:]]
    extras = {
        "seed": str(clip.seed),
        "contacts": contacts.T.astype(int).tolist(),
        "events": [_event(scene, event, frames.start, clip.fps) for event in sorted(events, key=lambda e: e.frame)],
    }
    if scene.travel is not None:
        path = scene.travel[frames]
        yaw = np.unwrap(np.arctan2(path[:, 0, 2], path[:, 2, 2]))
        extras["travel"] = _rounded(np.c_[path[:, 0, 3], path[:, 2, 3], yaw])
    return extras


def _event(scene: Scene, event: Event, start: int, fps: int) -> Json:
    """A grip has the hand bone's pose in the object's frame, and a footfall its place in the scene."""
    frame, is_grip = event.frame - start, event.object_index is not None
    bone, point = scene.bones[event.side + ("Hand" if is_grip else "Foot")], R_YUP_WORLD @ event.position
    about = {"name": f"{event.kind}_{event.side}", "kind": event.kind, "side": event.side}
    when = {"time": round(frame / fps, _DIGITS), "frame": frame, "bone": scene.name(bone)}
    if event.object_index is None:
        T_scene_world = np.eye(4) if scene.travel is None else np.linalg.inv(scene.travel[event.frame])
        return about | when | {"position": _rounded(transformed(T_scene_world, point))}
    node = scene.objects[event.object_index]
    T_object_hand = rigid(np.linalg.solve(scene.poses[node][event.frame], scene.poses[bone][event.frame]))
    rotation = Rotation.from_matrix(T_object_hand[:3, :3]).as_quat(canonical=True)
    pose = {"position": _rounded(T_object_hand[:3, 3]), "rotation": _rounded(rotation), "palm": _rounded(point)}
    return about | when | {"object": scene.name(node)} | pose


def _rounded(numbers: Array) -> list[float]:
    return numbers.round(_DIGITS).tolist()
