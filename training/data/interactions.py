"""A folder of this project's own `.npz` files. Those under a folder named `test` are the test split."""

from collections.abc import Iterator

import roma
import torch
from trimesh import Trimesh

from rog_models.body.skeleton import BONES, FPS, PELVIS
from rog_models.geometry.mesh import ObjectMesh
from rog_models.interaction import Interaction
from rog_models.motion import Motion
from training.data.cache import Reader
from training.data.capture import Capture, Split, captured_motion, floats
from training.data.folder import Folder
from training.storage import reading


def _captures(folder: Folder, split: Split) -> Iterator[Capture]:
    scans: dict[str, Trimesh] = {}
    for path in folder.all("*.npz"):
        name = path.relative_to(folder.root).with_suffix("")
        if ("test" in name.parent.parts) != (split == "test"):
            continue
        clip = Interaction.load(path)
        with reading(path, "an interaction with a command, in metres"):
            if not clip.command.strip():
                raise ValueError("its command is empty")
            motion = _motion(clip)
        digest = ObjectMesh(clip.object_vertices, clip.object_faces).digest[:12]
        yield Capture(
            name=name.as_posix(),
            subject=name.parent.name,
            object_name=digest,
            caption=clip.command,
            stated_action=" then ".join(clip.actions),
            scan=scans.setdefault(digest, Trimesh(clip.object_vertices, clip.object_faces, process=False)),
            motion=motion,
        )


def _motion(clip: Interaction) -> Motion:
    body = clip.rest_offsets, clip.joint_positions[:, PELVIS], clip.world_rotations()[:, :BONES]
    offsets, pelvis, R_world_bone = map(floats, body)
    R_world_object = roma.unitquat_to_rotmat(floats(clip.object_rotation))
    motion = captured_motion(offsets, pelvis, R_world_bone, floats(clip.object_position), R_world_object)
    return motion if clip.fps == FPS else motion.at(torch.arange(0, clip.frames - 0.999, clip.fps / FPS))


READER = Reader("*.npz", (".npz",), _captures)
