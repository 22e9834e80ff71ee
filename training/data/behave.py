"""BEHAVE's fits at 30 frames a second, cut into the actions that HOI-Diff captioned."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from string import ascii_letters

import numpy as np
import roma
import torch
from numpy.typing import NDArray
from trimesh import Trimesh

from rog_models.body.skeleton import BONES, FPS, PARENTS, PELVIS
from rog_models.motion import Motion
from training.data.cache import Reader
from training.data.capture import Capture, Split, captured_motion, floats, read_scan, smpl_body
from training.data.folder import Folder
from training.storage import reading

Array = NDArray[np.floating]
Skeleton = Callable[[Array], Array]  # From betas to (24, 3) joints.

TEST_DAY = "Date03"
LONGEST = 10 * FPS  # A longer action is cut into equal parts.
_JOINTS = [*range(BONES), 25, 40]  # Of SMPL-H's; the palms are the middle fingers' bases.
# HOI-Diff's labels, as commands. Its first two are for no action.
_ACTIONS = {
    "2": "wear the object on the back",
    "3": "carry the object in one hand",
    "4": "carry the object against the body",
    "5": "hold the object in front",
    "6": "hold the object on a shoulder",
    "7": "adjust the object",
    "8": "type on the object",
    "9": "play with the object between the legs",
    "10": "play with the object",
    "11": "slide the object back and forth",
    "12": "sit on the object",
    "13": "nudge the object with a foot",
    "14": "lean on the object",
}
_R_WORLD_CAMERA = torch.tensor([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])  # The fits have Y down.


def _captures(folder: Folder, split: Split) -> Iterator[Capture]:
    spans = _spans(folder.one("action_label.json"))
    folder.one("texts/Date*.txt")
    texts = {path.stem: path for path in folder.all("texts/Date*.txt")}
    scan, skeleton = cache(lambda name: _scan(folder, name)), cache(lambda gender: _skeleton(folder, gender))
    for sequence in (path.parent for path in folder.all("smpl_fit_all.npz")):
        captioned = [span for span in spans[sequence.name] if f"{sequence.name}_{span[0]}" in texts]
        if not captioned or sequence.name.startswith(TEST_DAY) != (split == "test"):
            continue
        with reading(sequence / "info.json", "JSON with gender and cat"):
            info = json.loads((sequence / "info.json").read_bytes())
            gender, label = info["gender"], {"subject": sequence.name.split("_")[1], "object_name": info["cat"]}
        times, motion = _motion(sequence, skeleton(gender))
        for first, last, action in captioned:
            caption, kept = _caption(texts[f"{sequence.name}_{first}"])
            label |= {"caption": caption, "stated_action": action}
            frames = np.flatnonzero((times > first - 0.5) & (times < last + 0.5))[kept]
            for number, part in enumerate(np.array_split(frames, math.ceil(len(frames) / LONGEST) or 1)):
                if len(part):
                    name, cut = f"{sequence.name}_{first}_{number}", motion[part[0] : part[-1] + 1]
                    yield Capture(name=name, **label, scan=scan(info["cat"]), motion=cut)


def _spans(path: Path) -> dict[str, list[tuple[int, int, str]]]:
    """The first and last second of each run of one action, and that action, by sequence."""
    spans = defaultdict(list)
    with reading(path, "HOI-Diff's action_label rows of name, frame and label"):
        stored = json.loads(path.read_bytes())
        for (sequence, label), run in groupby(stored["action_label"], lambda row: (row["name"], row["label"])):
            seconds = [int(float(row["frame"][1:])) for row in run]
            if label in _ACTIONS:
                spans[sequence].append((seconds[0], seconds[-1], _ACTIONS[label]))
    return spans


def _caption(path: Path) -> tuple[str, slice]:
    """The first caption, and the frames of the action that it is about."""
    with reading(path, "lines of sentence#tagged words#start#end"):
        sentence, _, *seconds = path.read_text(encoding="utf-8").strip().splitlines()[0].split("#")
        start, end = (round(FPS * float(second.strip(ascii_letters) or 0)) for second in seconds)  # One has "0.0S".
    return sentence, slice(start, end or None)


def _motion(sequence: Path, skeleton: Skeleton) -> tuple[Array, Motion]:
    """Each frame's seconds, and the motion. Frames that lack either fit are left out."""
    times, poses, betas, trans = _fit(sequence / "smpl_fit_all.npz", "poses", "betas", "trans")
    object_times, angles, origin = _fit(sequence / "object_fit_all.npz", "angles", "trans")
    times, ours, its = np.intersect1d(times, object_times, return_indices=True)
    with reading(sequence, "SMPL-H's and the object's parameters, for the same frames"):
        joints = skeleton(np.median(betas, axis=0))
        offsets, R_camera_bone = smpl_body(joints - joints[[0, *PARENTS[1:]]], poses[ours, : 3 * BONES])
        R, pelvis = _R_WORLD_CAMERA, floats(trans[ours] + joints[PELVIS])
        R_world_object = R @ roma.rotvec_to_rotmat(floats(angles[its]))
        return times, captured_motion(
            offsets, pelvis @ R.T, R @ R_camera_bone, floats(origin[its]) @ R.T, R_world_object
        )


def _fit(path: Path, *names: str) -> list[Array]:
    with reading(path, f"an .npz with frame_times, {', '.join(names)}"), np.load(path) as stored:
        return [np.array([float(time[1:]) for time in stored["frame_times"]]), *(stored[name] for name in names)]


def _skeleton(folder: Folder, gender: str) -> Skeleton:
    path = folder.one(f"SMPLH_{gender.upper()}.npz", f"{gender}/model.npz")
    with reading(path, "an SMPL-H model with 52 joints"), np.load(path) as model:
        if len(regressor := model["J_regressor"]) != 52:
            raise ValueError(f"it has {len(regressor)} joints")
        rest, directions = (np.tensordot(regressor[_JOINTS], model[name], 1) for name in ("v_template", "shapedirs"))
    return lambda betas: rest + directions[..., : len(betas)] @ betas


def _scan(folder: Folder, name: str) -> Trimesh:
    """The poses are of the simplified mesh's centre."""
    mesh = read_scan(folder.one(f"{name}/{name}.obj"))
    centre = read_scan(folder.one(f"{name}/{name}*_f*0.ply")).vertices.mean(0)
    return Trimesh(mesh.vertices - centre, mesh.faces)


READER = Reader("smpl_fit_all.npz", (".npz", ".obj", ".ply", ".json", ".txt"), _captures)
