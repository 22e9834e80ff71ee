"""How many of a folder's rigged characters work with no option: hands on the object, and soles on the floor.

Each carries a box and a chair, both in proportion to its height. Distances are measured on its own skin.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import trimesh
import tyro
from scipy.spatial.transform import Rotation

from rog_models import InputError, Interaction, Synthesizer
from rog_models.body.skeleton import DEFAULT_HEIGHT, body_height, default_offsets
from rog_models.geometry.furniture import demo_object
from rog_models.geometry.surface import Surface
from rog_tools.avatar.avatar import Avatar
from rog_tools.avatar.names import SIDES
from rog_tools.avatar.palm import hand_nodes
from rog_tools.avatar.rig import Rig, affine, transformed
from rog_tools.avatar.skin import Skin
from rog_tools.export import avatar_of, export
from rog_tools.formats.axes import R_YUP_WORLD

BOX = 0.35, 0.4, 0.45  # Metres, for a body of the default height.
FRAME_STEP = 6
PERCENTILE = 95  # Over the frames.


class Gaps(NamedTuple):
    """Centimetres."""

    hand: float  # From the skin of a hand that holds on to the object.
    hand_depth: float  # Of that skin inside the object.
    sole: float  # From the lowest skin of the feet to the floor, above it or below.


# The gate's limits on the skeleton, where a palm joint lies 2 cm inside the skin: grip_gap, penetration and sunk.
LIMITS = Gaps(hand=2.5, hand_depth=3.0, sole=2.0)


def gaps(clip: Interaction, avatar: Avatar) -> Gaps:
    scene, surface = avatar.scene(clip), Surface(clip.object_vertices, clip.object_faces)
    rest, found = scene.at_rest(), list[list[float]]([[], [], []])
    world = np.tile(np.eye(4), (len(frames := range(0, clip.frames, FRAME_STEP)), len(rest.world), 1, 1))
    for node in rest.parents:
        world[:, node] = affine(R_YUP_WORLD.T) @ scene.world(node, rest)[frames]
    at_rest = Skin.of(avatar.document, avatar.t_pose)
    hands = [hand_nodes(avatar.t_pose, at_rest, avatar.bones, side) for side in (0, 1)]
    feet = [node for side in SIDES for node in avatar.t_pose.subtree(avatar.bones[f"{side}Foot"])]
    for frame, pose in zip(frames, world, strict=True):
        skin = Skin.of(scene.document, Rig(rest.parents, pose))
        found[2].append(abs(skin.points[skin.following(feet), 2].min()))
        R_world_object = Rotation.from_quat(clip.object_rotation[frame]).as_matrix()
        T_object_world = np.linalg.inv(affine(R_world_object, clip.object_position[frame]))
        for side in np.flatnonzero(clip.contacts[frame, :2]):
            points = torch.from_numpy(transformed(T_object_world, skin.points[skin.following(hands[side])]))
            nearest = float((surface.distance(points) * torch.where(surface.encloses(points), -1, 1)).min())
            found[0].append(max(nearest, 0))
            found[1].append(max(-nearest, 0))
    return Gaps(*(100 * float(np.percentile(each, PERCENTILE)) for each in found))


def scored(rog: Synthesizer, avatar: Avatar | None, seed: int, kept: Path | None) -> Gaps:
    """The worse figures of the two objects."""
    offsets, results = avatar.rest_offsets if avatar else default_offsets(), []
    for name, mesh in ("box", trimesh.creation.box(BOX)), ("chair", demo_object()):
        mesh.apply_scale(body_height(offsets) / DEFAULT_HEIGHT)
        clip = rog.generate(mesh, "carry it", goal=(2, 0), seed=seed, rest_offsets=offsets)
        results.append(gaps(clip, avatar_of(clip, avatar)))
        if kept:
            export(clip, kept.with_name(f"{kept.name}-{name}.glb"), avatar)
    return Gaps(*np.max(results, axis=0).tolist())


def main(folder: Path, /, seed: int = 0, keep: Path | None = None) -> None:
    """Score every .glb, .gltf and .vrm file in a folder and below it, after the mannequin.

    Args:
        folder: Of humanoid characters.
        seed: The generator's.
        keep: A folder to leave the animated characters in, to look at.
    """
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".glb", ".gltf", ".vrm"))
    rog, passed = Synthesizer(), 0
    print("| Character | Hand gap, cm | Hand depth, cm | Sole, cm | |\n|---|---|---|---|---|")
    for path in None, *files:
        name = path.stem if path else "mannequin"
        try:
            result = scored(rog, Avatar.load(path) if path else None, seed, keep / name if keep else None)
        except InputError as error:
            print(f"| {name} | | | | refused: {error} |", flush=True)
            continue
        is_good = all(np.less_equal(result, LIMITS))
        passed += is_good and path is not None
        print(f"| {name} | {' | '.join(f'{gap:.1f}' for gap in result)} | {'ok' if is_good else 'MISS'} |", flush=True)
    print(f"{passed} of {len(files)} are within {LIMITS}.")


if __name__ == "__main__":
    tyro.cli(main)
