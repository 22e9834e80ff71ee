"""A Gazebo actor: an SDF file to include in a world, and a COLLADA skin in a folder beside it.

An included file can hold only one actor, so each object is one more bone of the person's skin.
"""

import io
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from rog_models.body.fingers import FINGER_NAMES
from rog_models.body.mannequin import Mannequin
from rog_models.body.skeleton import JOINT_NAMES, PELVIS
from rog_models.errors import InputError
from rog_models.geometry.coarse import DENSE, coarsened
from rog_models.interaction import Interaction
from rog_tools.formats.axes import R_YUP_WORLD
from rog_tools.formats.collada import Bone, Patch, child, document
from rog_tools.formats.companions import companion_folder, write_companions
from rog_tools.formats.meshes import OBJECT_COLOR

_WAYPOINT_STEP = 0.125  # Seconds. Gazebo cuts a waypoint's time to milliseconds, which leaves this as it is.
_TRACK_BLUR = 0.25  # Seconds, so that Gazebo's spline through the waypoints is all but straight between them.
# Gazebo 8.10 never leaves its first step if a script does not loop. So it loops, but the last pose lasts for a day.
_PERIOD = 86_400.0
_FLESH = 0.4  # Metres round the bones' origins that hold the person's skin.
_MOST_BONES = 256  # Of a skeleton in Ogre.
# Metres between objects in the bind pose. Gazebo welds vertices at one place, and gives them all the first's bone.
_APART = np.array([0.0113, 0.0071, 0.0029])
_SKIN = "actor.dae"


def write_actor(clip: Interaction, draft: Path, path: Path, figure: Mannequin) -> None:
    """Write the SDF to `draft`, which will be renamed to `path`. The clip plays from a simulated time of 0."""
    if not path.stem.isprintable() or path.stem != path.stem.strip() or "\\" in path.stem:
        raise InputError(f"Gazebo cannot find the files of {path.name!r}. Choose a plain name.")
    keys, clip = np.r_[clip.times, _PERIOD], clip.at_frames(np.r_[: clip.frames, -1])
    figure, objects = figure.with_fingers(), clip.by_object()
    if len(objects) > (most := _MOST_BONES - 1 - len(figure.joints)):
        raise InputError(f"A Gazebo actor can move {most} objects, and this clip has {len(objects)}.")
    # The actor's own pose follows the person over the floor, and the bones move relative to that.
    times = np.r_[_WAYPOINT_STEP * np.arange(math.ceil(clip.duration / _WAYPOINT_STEP) + 2), _PERIOD]
    walked = gaussian_filter1d(clip.joint_positions[:, PELVIS] * (1, 1, 0), _TRACK_BLUR * clip.fps, 0, mode="nearest")
    waypoints = _resampled(walked, keys, times.clip(max=keys[-2] // _WAYPOINT_STEP * _WAYPOINT_STEP))
    track = _resampled(waypoints, times, keys)

    bones = [Bone("floor", -1, np.zeros(3), _poses(0 * track, np.eye(3))), *_body_bones(clip, figure, track)]
    patches, files = list(_skin_patches(figure)), dict[str, bytes]()
    for number, each in enumerate(objects):
        origin = number * _APART
        patches += [own._replace(vertices=own.vertices + origin) for own in _object_patches(each, len(bones), files)]
        rotation = Rotation.from_quat(each.object_rotation).as_matrix()
        bones.append(Bone(f"object{number}", 0, origin, _poses(each.anchor_path - track, rotation)))
    patches.append(_bounds(clip, track))
    files[_SKIN] = _serialized(document(patches, bones, keys))
    draft.write_bytes(_serialized(_actor(path, times, waypoints)))
    write_companions(path, files)


def _actor(path: Path, times: NDArray[np.floating], waypoints: NDArray[np.floating]) -> ElementTree.Element:
    root, skin = ElementTree.Element("sdf", version="1.9"), f"{companion_folder(path).name}/{_SKIN}"
    name = re.sub(r"\W+", "_", path.stem).strip("_")  # SDFormat reserves "::", "__name__" and "world".
    actor = child(root, "actor", name=name if name not in ("", "world") else "person")
    child(actor, "skin/filename", skin)
    child(child(actor, "animation", name="errand"), "filename", skin)
    script = child(actor, "script")
    for tag, value in {"loop": "true", "delay_start": "0", "auto_start": "true"}.items():
        child(script, tag, value)
    trajectory = child(script, "trajectory", id=0, type="errand")
    for time, position in zip(times, waypoints, strict=True):
        waypoint = child(trajectory, "waypoint")
        child(waypoint, "time", time)
        child(waypoint, "pose", [*position, 0, 0, 0])
    return root


def _body_bones(clip: Interaction, figure: Mannequin, track: NDArray[np.floating]) -> Iterator[Bone]:
    """They follow the bone "floor", so joint j is bone j + 1."""
    positions, rotations = figure.joint_poses(clip)
    world = _poses(positions - track[:, None], rotations)
    for joint, (name, parent) in enumerate(zip(JOINT_NAMES + FINGER_NAMES, figure.parents, strict=True)):
        poses = world[:, joint] if parent < 0 else np.linalg.solve(world[:, parent], world[:, joint])
        yield Bone(name, parent + 1, figure.joints[joint], poses)


def _skin_patches(figure: Mannequin) -> Iterator[Patch]:
    (bones, weights), face_colors = figure.influences, figure.colors[figure.faces[:, 0]]
    for color in np.unique(face_colors, axis=0):
        used, faces = np.unique(figure.faces[(face_colors == color).all(axis=1)], return_inverse=True)
        shape = figure.vertices[used], figure.normals[used], faces.reshape(-1, 3)
        yield Patch(*shape, bones[used] + 1, weights[used], color / 255)


def _object_patches(clip: Interaction, bone: int, files: dict[str, bytes]) -> Iterator[Patch]:
    """With the anchor at the origin. The images of its materials are added to `files`; a dense mesh loses those."""
    if not clip.object_glb or len(clip.object_faces) > DENSE:
        vertices, faces = coarsened(clip.object_vertices, clip.object_faces)
        yield _rigid(vertices - clip.object_anchor, faces, bone, np.array(OBJECT_COLOR) / 255)
        return
    import trimesh

    meshes: Any = trimesh.load_scene(io.BytesIO(clip.object_glb), "glb", process=False).dump()
    for mesh in (mesh for mesh in meshes if isinstance(mesh, trimesh.Trimesh)):
        looks: Any = getattr(mesh.visual, "material", mesh.visual)
        uv, image, name = getattr(mesh.visual, "uv", None), getattr(looks, "baseColorTexture", None), ""
        color = np.array(looks.main_color[:3]) / 255
        if uv is not None and image is not None:
            name, encoded = f"texture{len(files)}.png", io.BytesIO()
            image.convert("RGB").save(encoded, "png")
            files[name], color = encoded.getvalue(), np.ones(3)
        patch = _rigid(mesh.vertices @ R_YUP_WORLD - clip.object_anchor, mesh.faces, bone, color, uv if name else None)
        yield patch._replace(image=name)


def _rigid(vertices: Any, faces: Any, bone: int, color: Any, uv: Any = None) -> Patch:
    """Flat triangles with both sides, since users' meshes are wound either way and sensors see no back faces."""
    corners = np.concatenate([faces, faces[:, ::-1]]).ravel()
    a, b, c = vertices[corners].reshape(-1, 3, 3).swapaxes(0, 1)
    normals = np.cross(b - a, c - a) + np.array([0, 0, 1e-20])
    normals = (normals / np.linalg.norm(normals, axis=1, keepdims=True)).repeat(3, axis=0)
    influences = np.full((len(corners), 4), bone), np.tile([1.0, 0, 0, 0], (len(corners), 1))
    triangles = np.arange(len(corners)).reshape(-1, 3)
    return Patch(vertices[corners], normals, triangles, *influences, color, None if uv is None else uv[corners])


def _bounds(clip: Interaction, track: NDArray[np.floating]) -> Patch:
    """A triangle without area that spans all the motion. Ogre culls a skin by its box in the bind pose."""
    spheres = [(clip.joint_positions, _FLESH)]
    spheres += [(each.anchor_path[:, None], float(np.linalg.norm(each.object_size))) for each in clip.by_object()]
    reach = np.max([abs(centres - track[:, None]).max(axis=(0, 1)) + radius for centres, radius in spheres], axis=0)
    return _rigid(np.array([-reach, reach]), np.array([(0, 1, 1)]), 0, np.zeros(3))


def _poses(positions: NDArray[np.floating], rotations: NDArray[np.floating]) -> NDArray[np.float64]:
    poses = np.tile(np.eye(4), (*positions.shape[:-1], 1, 1))
    poses[..., :3, :3], poses[..., :3, 3] = rotations, positions
    return poses


def _resampled(points: NDArray[np.floating], times: Any, wanted: Any) -> NDArray[np.float64]:
    return np.stack([np.interp(wanted, times, axis) for axis in points.T], axis=1)


def _serialized(root: ElementTree.Element) -> bytes:
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True)
