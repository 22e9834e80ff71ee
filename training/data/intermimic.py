"""OMOMO's clips as InterMimic publishes them: `clips/LAYOUT/*.pt`, `objects/*.ply` and `captions.json`."""

import json
import pickle
from functools import cache
from pathlib import Path
from typing import Literal

import roma
import torch
import trimesh
from tqdm import tqdm

from rog_models.body.skeleton import BONES, PARENTS, PELVIS
from rog_models.errors import InputError
from rog_models.geometry.rotations import rotate
from rog_models.motion import Motion
from training.data.clip import Clip

Split = Literal["train", "test"]

TEST_SUBJECTS = ("sub4", "sub6", "sub7", "sub9")
COLUMNS = 591
_SLOTS = [0, 1, 5, 9, 2, 6, 10, 3, 7, 11, 4, 8, 12, 14, 33, 13, 15, 34, 16, 35, 17, 36]
_PALM_SLOTS = {"OMOMO_new": [21, 40], "OMOMO": [24, 43]}


def read_clips(folder: Path, split: Split) -> list[Clip]:
    paths = [path for layout in _PALM_SLOTS for path in sorted((folder / "clips" / layout).glob("*.pt"))]
    paths = [path for path in paths if (path.stem.split("_")[0] in TEST_SUBJECTS) == (split == "test")]
    if not paths:
        raise InputError(f"{folder} has no {split} clips; expected clips/OMOMO_new/*.pt or clips/OMOMO/*.pt.")
    return [_read_clip(folder, path) for path in tqdm(paths, desc=f"Reading {split} clips", unit="clip")]


def _read_clip(folder: Path, path: Path) -> Clip:
    try:
        table = torch.load(path, weights_only=True, map_location="cpu").detach()
        if table.ndim != 2 or table.shape[1] != COLUMNS or not table.isfinite().all():
            raise ValueError(f"expected finite numbers of shape (frames, {COLUMNS}), got {tuple(table.shape)}")
        caption = _captions(folder / "captions.json")[path.stem]
        scan = _scan(folder / "objects" / f"{path.stem.split('_')[1]}.ply")
    except KeyError as error:
        raise InputError(f"{folder / 'captions.json'} has no caption for {path.stem}.") from error
    except (OSError, ValueError, RuntimeError, EOFError, AttributeError, pickle.UnpicklingError) as error:
        raise InputError(f"Cannot read the clip {path}: {error}") from error
    return Clip.of(path.stem, caption, scan, _motion(table, _PALM_SLOTS[path.parent.name]))


def _motion(table: torch.Tensor, palm_slots: list[int]) -> Motion:
    joints = table[:, 162:318].unflatten(1, (-1, 3))[:, _SLOTS + palm_slots]
    R_world_bone = roma.unitquat_to_rotmat(table[:, 383:].unflatten(1, (-1, 4))[:, _SLOTS[:BONES]])
    parents = [max(parent, 0) for parent in PARENTS]
    offsets = rotate(R_world_bone[0, parents].mT, joints[0] - joints[0, parents])
    R_world_object = roma.unitquat_to_rotmat(table[:, 321:325])
    touching, planted = torch.zeros(len(table), 4), torch.zeros(len(table), 2)
    return Motion(offsets, joints[:, PELVIS], R_world_bone, table[:, 318:321], R_world_object, touching, planted)


@cache
def _captions(path: Path) -> dict[str, str]:
    return json.loads(path.read_bytes())


@cache
def _scan(path: Path) -> trimesh.Trimesh:
    return trimesh.load_mesh(path)
