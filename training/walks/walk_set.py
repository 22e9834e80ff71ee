"""The walks that training draws from: the BVH files in a data set's folder, or else generated ones."""

import csv
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from rog_models import Synthesizer
from rog_models.body.skeleton import FPS
from rog_models.diffusion.features import track_velocity
from rog_models.errors import InputError
from rog_models.motion import Motion
from rog_models.prepared import NO_OBJECT
from rog_models.segment import style_of
from rog_models.signals import runs
from training.data.capture import Split
from training.data.folder import Folder
from training.storage import reading
from training.walks.bvh import read_bvh
from training.walks.cleaning import cleaned, track_of
from training.walks.gait import gait

KINDS = ("walk", "stand")  # Of the clips that an index.tsv lists, those that are taken.
RESTING_SPEED, SHORTEST_REST = 0.2, 8  # m/s, and frames with both feet down.
GENERATED_WALKS, GENERATED_LEGS = 40, 4


@dataclass(frozen=True, eq=False)
class Walk:
    name: str
    subject: str
    motion: Motion
    style: Tensor = field(default_factory=lambda: torch.zeros(3))  # The subject's; see `style_of`.

    @cached_property
    def velocity(self) -> Tensor:
        """(T, 3): forwards and to the left in m/s, and the turn in rad/s."""
        return track_velocity(track_of(self.motion)) * FPS

    @cached_property
    def rests(self) -> list[tuple[int, int]]:
        """The [start, stop) of each time that the person stands still."""
        is_still = (self.motion.planted.amin(-1) > 0.5) & (self.velocity[:, :2].norm(dim=-1) < RESTING_SPEED)
        return runs(is_still, SHORTEST_REST)


@dataclass(frozen=True)
class WalkSet:
    walks: list[Walk]

    @classmethod
    def of(cls, walks: Sequence[Walk]) -> "WalkSet":
        """With each subject's style measured."""
        styles = defaultdict(list)
        for walk in walks:
            if figures := gait(walk.motion.joints):
                styles[walk.subject].append(style_of(*(figures[n] for n in ("arm swing", "foot roll", "stance knee"))))
        usual = {subject: torch.stack(own).median(0).values for subject, own in styles.items()}
        return cls([replace(walk, style=usual.get(walk.subject, walk.style)) for walk in walks])

    @cached_property
    def weights(self) -> np.ndarray:
        """For a frame of each walk. A subject with four times the frames counts twice as much."""
        frames: Counter[str] = Counter()
        for walk in self.walks:
            frames[walk.subject] += len(walk.motion)
        return np.array([frames[walk.subject] ** -0.5 for walk in self.walks])

    def any_walk(self, rng: np.random.Generator) -> Walk:
        shares = self.weights * [len(walk.motion) for walk in self.walks]
        return self.walks[rng.choice(len(shares), p=shares / shares.sum())]

    def any_rest(self, rng: np.random.Generator) -> tuple[Walk, int]:
        """A walk, and the number of one of its rests."""
        shares = np.sqrt(self.weights) * [len(walk.rests) for walk in self.walks]
        if not shares.any():
            raise InputError("In none of the BVH files does the person stand still; add some with starts and stops.")
        walk = self.walks[rng.choice(len(shares), p=shares / shares.sum())]
        return walk, int(rng.integers(len(walk.rests)))


def bvh_files(data: Path, split: Split) -> list[Path]:
    """Those under a folder named `test` are the test split. An index.tsv can leave files out by their `kind`."""
    folder, left_out = Folder.of(data), set()
    for index in folder.all("index.tsv"):
        with reading(index, "a table of files and their kinds"), index.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.DictReader(file, delimiter="\t")
            left_out |= {index.parent / row["file"] for row in rows if row.get("kind", KINDS[0]) not in KINDS}
    files = [path for suffix in (".bvh", ".BVH") for path in folder.by_suffix.get(suffix, []) if path not in left_out]
    return [path for path in files if ("test" in path.relative_to(data).parts[:-1]) == (split == "test")]


def read_walks(files: Sequence[Path]) -> WalkSet:
    """A file's subject is its name up to the first underscore."""
    walks = [
        Walk(path.stem, path.stem.partition("_")[0], motion)
        for path in tqdm(files, "Preparing walks", unit="file", mininterval=2)
        for motion in cleaned(*read_bvh(path))
    ]
    if not walks:
        raise InputError(f"In none of the {len(files)} BVH files does a person walk or stand upright for 2 seconds.")
    return WalkSet.of(walks)


def generated_walks() -> WalkSet:
    """What the starter weights make of random goals, near ones too, which take side steps and steps backwards."""
    rog, rng, walks = Synthesizer(device="cpu"), np.random.default_rng(0), list[Walk]()
    for seed in range(GENERATED_WALKS):
        clip, (x, y, yaw) = None, (0.0, 0.0, 0.0)
        for _ in range(GENERATED_LEGS):
            is_near, bearing = rng.random() < 0.5, yaw + rng.choice([1, 2, 2, 3]) * np.pi / 2
            distance = rng.uniform(0.6, 1.15) if is_near else rng.uniform(2, 5)
            x, y, yaw = x + distance * np.cos(bearing), y + distance * np.sin(bearing), yaw if is_near else bearing
            clip = rog.generate(
                None, "walk", person_goal=(x, y, yaw), pace=rng.uniform(0.7, 1.2), after=clip, seed=seed
            )
            walks.append(Walk(f"generated {len(walks)}", str(len(walks)), NO_OBJECT.motion(clip)))
    return WalkSet.of(walks)
