"""FullBodyManipulation as OMOMO and CHOIS publish it: a pickled dict of sequences for each split."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from trimesh import Trimesh

from rog_models.geometry.rotations import rotate
from training.data.cache import Reader
from training.data.capture import Capture, Split, captured_motion, floats, read_scan, smpl_body
from training.data.folder import Folder
from training.data.omomo import labels
from training.data.pickles import load_pickle
from training.storage import reading

SCALE_STEP = 1.005  # A mesh's fitted scale wavers from frame to frame. Takes within one step share a scan.
_SEQUENCES = "{}_diffusion_manip_seq_joints24.p"
_FIELDS = (
    "seq_name, trans, root_orient, pose_body, rest_offsets, trans2joint, betas, gender and obj_scale, _rot, _trans"
)


def _captures(folder: Folder, split: Split) -> Iterator[Capture]:
    @cache
    def mesh(name: str) -> Trimesh:
        return read_scan(folder.one(f"{name}_cleaned_simplified.obj"))

    @cache
    def scan(name: str, steps: int) -> Trimesh:
        vertices = mesh(name).vertices
        return Trimesh((vertices - vertices.mean(0)) * SCALE_STEP**steps, mesh(name).faces, process=False)

    path = folder.one(_SEQUENCES.format(split))
    with reading(path, f"a pickled dict of records with {_FIELDS}"):
        records = {str(record["seq_name"]): record for record in load_pickle(path).values()}
    for name, label in labels(folder, records).items():
        with reading(f"{name} in {path}", f"a record with {_FIELDS}"):
            capture = _capture(records.pop(name), label, mesh(label["object_name"]), scan)
        yield capture


def _capture(record: Any, label: dict[str, Any], mesh: Trimesh, scan: Callable[[str, int], Trimesh]) -> Capture:
    offsets, R_world_bone = smpl_body(record["rest_offsets"], np.c_[record["root_orient"], record["pose_body"]])
    pelvis = floats(record["trans"] - record["trans2joint"])
    scale, R_world_object = floats(record["obj_scale"]), floats(record["obj_rot"])
    centre = (
        scale[:, None] * rotate(R_world_object, floats(mesh.vertices.mean(0))) + floats(record["obj_trans"])[..., 0]
    )
    return Capture(
        **label,
        gender=str(record["gender"]),
        betas=tuple(np.ravel(record["betas"]).tolist()),
        motion=captured_motion(offsets, pelvis, R_world_bone, centre, R_world_object),
        scan=scan(label["object_name"], round(math.log(scale.median(), SCALE_STEP))),
    )


READER = Reader(_SEQUENCES.format("*"), (".p", ".obj", ".json"), _captures)
