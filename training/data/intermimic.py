"""OMOMO's clips as InterMimic publishes them: a (frames, 591) tensor for each."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import roma
import torch
from trimesh import Trimesh

from rog_models.body.skeleton import BONES, PARENTS, PELVIS
from rog_models.geometry.rotations import rotate
from rog_models.motion import Motion
from training.data.cache import Reader
from training.data.capture import Capture, Split, captured_motion, read_scan
from training.data.folder import Folder
from training.data.omomo import labels
from training.storage import reading

PAPER_TEST_SUBJECTS = {"sub16", "sub17"}
SAMPLE_TEST_SUBJECTS = {"sub4", "sub6", "sub7", "sub9"}  # For a folder that has neither of the paper's.
COLUMNS = 591
_SLOTS = [0, 1, 5, 9, 2, 6, 10, 3, 7, 11, 4, 8, 12, 14, 33, 13, 15, 34, 16, 35, 17, 36]
_PALM_SLOTS = {"OMOMO_new": [21, 40], "OMOMO": [24, 43]}


def _captures(folder: Folder, split: Split) -> Iterator[Capture]:
    @cache
    def scan(name: str) -> Trimesh:
        return read_scan(folder.one(f"objects/{name}.ply", f"objects/{name}/{name}.obj"))

    paths: dict[str, Path] = {}
    for path in (path for layout in _PALM_SLOTS for path in folder.all(f"{layout}/*.pt")):
        paths.setdefault(path.stem, path)  # Of a clip in both layouts, the newer.
    labelled = labels(folder, paths)
    test_subjects = PAPER_TEST_SUBJECTS & {label["subject"] for label in labelled.values()} or SAMPLE_TEST_SUBJECTS
    for name, label in labelled.items():
        if (label["subject"] in test_subjects) == (split == "test"):
            yield Capture(**label, scan=scan(label["object_name"]), motion=_motion(paths[name]))


def _motion(path: Path) -> Motion:
    with reading(path, f"a tensor of shape (frames, {COLUMNS})"):
        table = torch.load(path, weights_only=True, map_location="cpu").detach().float()
        if table.ndim != 2 or table.shape[1] != COLUMNS:
            raise ValueError(f"its shape is {tuple(table.shape)}")
        joints = table[:, 162:318].unflatten(1, (-1, 3))[:, _SLOTS + _PALM_SLOTS[path.parent.name]]
        R_world_bone = roma.unitquat_to_rotmat(table[:, 383:].unflatten(1, (-1, 4))[:, _SLOTS[:BONES]])
        parents = [max(parent, 0) for parent in PARENTS]
        offsets = rotate(R_world_bone[0, parents].mT, joints[0] - joints[0, parents])
        R_world_object = roma.unitquat_to_rotmat(table[:, 321:325])
        return captured_motion(offsets, joints[:, PELVIS], R_world_bone, table[:, 318:321], R_world_object)


READER = Reader("OMOMO*/*.pt", (".pt", ".ply", ".obj", ".json"), _captures)
