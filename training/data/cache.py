"""Prepared clips on disk. They are written a shard at a time and read by mapping, so memory stays small."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from itertools import count, islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm
from trimesh import Trimesh

from rog_models.errors import InputError
from rog_models.geometry.shape import Shape
from rog_models.motion import Motion
from training.data.capture import Capture, Split
from training.data.clip import Clip, label_of
from training.data.folder import Folder
from training.data.upright import UprightScan, UprightScans
from training.storage import grouped, load_tensors, reading, save_json, save_tensors, within

FORMAT_VERSION = 1  # Raise it also when `Clip.of` comes to give other numbers.
SHARD = 128  # Clips.
FEWEST_FRAMES = 30


@dataclass(frozen=True)
class Reader:
    mark: str  # A pattern of files that only this layout has.
    suffixes: tuple[str, ...]  # Of the files that it reads.
    captures: Callable[[Folder, Split], Iterator[Capture]]

    def cache(self, folder: Folder) -> Path:
        """Named after the files' paths, sizes and times, so that changed data is prepared again."""
        digest = hashlib.sha256(f"{FORMAT_VERSION} {folder.root.resolve()}".encode())
        for path in (path for suffix in self.suffixes for path in folder.by_suffix.get(suffix, [])):
            with reading(path, "a file"):
                stat = path.stat()
            digest.update(f"{path.relative_to(folder.root)} {stat.st_size} {stat.st_mtime_ns}".encode())
        return Path(os.environ.get("ROG_CACHE", "~/.cache/rog_ros")).expanduser() / digest.hexdigest()[:16]

    def clips(self, folder: Folder, split: Split) -> list[Clip]:
        cache = self.cache(folder) / split
        if not (cache / "index.json").exists():
            _write(cache, tqdm(self.captures(folder, split), f"Preparing {split} clips", unit="clip", mininterval=2))
        with reading(cache, "prepared clips; delete the folder to have them made again"):
            clips = _read(cache)
        if not clips and split == "train":
            raise InputError(f"{folder.root} has no training clip with a caption and {FEWEST_FRAMES} frames or more.")
        return clips


def _write(cache: Path, captures: Iterator[Capture]) -> None:
    pool = UprightScans()
    uprights: dict[UprightScan, int] = {}
    index = []
    clips = (Clip.of(capture, pool) for capture in captures if len(capture.motion) >= FEWEST_FRAMES)
    for shard in count():
        tensors: dict[str, Tensor] = {}
        rows: list[dict[str, Any]] = []
        for clip in islice(clips, SHARD):
            tensors |= grouped(len(rows), _tensors(clip.motion))
            upright = uprights.setdefault(clip.upright, len(uprights))
            rows.append(label_of(clip) | {"stance": upright, "yaw": clip.yaw, "sound": clip.sound})
        if not rows:
            break
        save_tensors(cache / f"{shard}.safetensors", tensors, FORMAT_VERSION)
        index.append(rows)
    scans = _write_objects(cache, list(uprights))
    save_json(cache / "index.json", {"format_version": FORMAT_VERSION, "scans": scans, "shards": index})


def _write_objects(cache: Path, uprights: list[UprightScan]) -> list[int]:
    """Gives the number of each one's scan."""
    numbers: dict[int, int] = {}
    tensors: dict[str, Tensor] = {}
    for number, upright in enumerate(uprights):
        if id(upright.scan) not in numbers:
            mesh = {"vertices": torch.tensor(upright.scan.vertices), "faces": torch.tensor(upright.scan.faces)}
            tensors |= grouped(f"scan {numbers.setdefault(id(upright.scan), len(numbers))}", mesh)
        tensors |= grouped(number, _tensors(upright.shape) | {"R": upright.R_upright_scan, "anchor": upright.anchor})
    save_tensors(cache / "objects.safetensors", tensors, FORMAT_VERSION)
    return [numbers[id(upright.scan)] for upright in uprights]


def _read(cache: Path) -> list[Clip]:
    index = json.loads((cache / "index.json").read_bytes())
    uprights, clips = _read_objects(cache, index["scans"]), []
    for shard, rows in enumerate(index["shards"]):
        stored = load_tensors(cache / f"{shard}.safetensors", FORMAT_VERSION)
        for number, row in enumerate(rows):
            parts = {"upright": uprights[row.pop("stance")], "motion": Motion(**within(stored, number))}
            clips.append(Clip(**row | parts | {"betas": tuple(row["betas"])}))
    return clips


def _read_objects(cache: Path, scan_numbers: list[int]) -> list[UprightScan]:
    stored = load_tensors(cache / "objects.safetensors", FORMAT_VERSION)
    scans = {
        number: Trimesh(stored[f"scan {number}/vertices"], stored[f"scan {number}/faces"], process=False)
        for number in set(scan_numbers)
    }
    parts = (within(stored, number) for number in range(len(scan_numbers)))
    return [
        UprightScan(scans[scan], part.pop("R"), part.pop("anchor"), Shape(**part))
        for scan, part in zip(scan_numbers, parts, strict=True)
    ]


def _tensors(record: Any) -> dict[str, Tensor]:
    return {field.name: getattr(record, field.name).clone() for field in fields(record)}
