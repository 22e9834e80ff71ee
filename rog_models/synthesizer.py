"""The one entry point: a mesh and a command in, an `Interaction` out."""

import contextlib
import secrets
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from numbers import Integral
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from rog_models.config import Guidance
from rog_models.errors import InputError, QualityError, SceneError, WeightsError
from rog_models.files import StrPath
from rog_models.geometry.frames import Units, Up
from rog_models.interaction import Interaction
from rog_models.language.clip import ClipText
from rog_models.language.reader import CommandReader
from rog_models.language.roles import BOTH_HANDS
from rog_models.motion import Motion
from rog_models.networks.weights import STARTER, Weights
from rog_models.performer import Job, Performance, Performer, Progress
from rog_models.planning.scene import FloorPose, Scene
from rog_models.planning.staging import Leg
from rog_models.prepared import MeshSource, PreparedObject, PreparedObjects
from rog_models.quality import figures
from rog_models.runtime import chosen_device, request_lock
from rog_models.sampling.fast import FastSampler
from rog_models.sampling.paper import PaperSampler
from rog_models.sampling.sampler import Sampler

MAX_COUNT = 32
SEEDS = 2**63
SAMPLERS: dict[str, type[Sampler]] = {"fast": FastSampler, "paper": PaperSampler}

Command = str | Sequence[str]


class Synthesizer:
    """Loads the weights once, and keeps the meshes that it has prepared. Threads may share one, and take turns.

    Args:
        weights: A folder that `training/train.py` wrote; by default the starter weights.
        device: `cpu`, `cuda` or `cuda:N`; by default the GPU if there is one.
        sampler: `fast`, or the paper's 1,000 steps.
        relation_backend: What runs the relation model; `onnx` needs the `onnx` or `onnx-gpu` extra.
        solve: Whether to clean the motion with the contact solve, and refuse broken results. By default the
            `fast` sampler does and the `paper` sampler does not. A directed scene is always solved.
        guidance: For experiments: `Guidance(steps=0)` turns IDF guidance off.
    """

    def __init__(
        self,
        weights: StrPath | None = None,
        device: str | None = None,
        sampler: Literal["fast", "paper"] = "fast",
        relation_backend: Literal["torch", "onnx"] = "torch",
        solve: bool | None = None,
        guidance: Guidance | None = None,
    ) -> None:
        if sampler not in SAMPLERS:
            raise InputError(f"Unknown sampler {sampler!r}; use {' or '.join(map(repr, SAMPLERS))}.")
        if relation_backend not in ("torch", "onnx"):
            raise InputError(f"Unknown relation_backend {relation_backend!r}; use 'torch' or 'onnx'.")
        self.device = chosen_device(device)
        folder = STARTER if weights is None else weights
        self._weights = Weights.load(folder)
        self._clip = ClipText(str(self.device))
        self._reader = CommandReader.load(folder, self._clip)
        if set(self._reader.actions) != set(self._weights.habits):
            raise WeightsError(f"The command reader and the networks in {folder} know different actions.")
        solving = sampler == "fast" if solve is None else solve
        self._performer = Performer(
            self._weights,
            SAMPLERS[sampler](self._weights, self.device, guidance or Guidance(), relation_backend == "onnx"),
            solving,
        )
        self._objects = PreparedObjects()
        self._turn = request_lock()

    @property
    def actions(self) -> tuple[str, ...]:
        """What these weights can do."""
        return tuple(self._weights.habits)

    def warm_up(self, mesh: "MeshSource | None" = None) -> None:
        """Load and compile all that requests need, so that none has to wait. It practises on a mesh, or on a chair."""
        if mesh is None:
            from rog_models.geometry.furniture import demo_object

            mesh = demo_object()
        with self._turn:
            self._clip.warm_up()
            self._performer.sampler.warm_up()
            prepared = self.prepare(mesh)
            directed = {"person_at": (0, prepared.shape.bounds[1, 1].item() + 0.5), "goal": (1, 0)}
            for scene in [{}, directed] if self._weights.config.additions else [{}]:
                with contextlib.suppress(QualityError):
                    self.generate(prepared, f"{self.actions[0]} the chair", seed=0, **scene)

    def prepare(self, mesh: MeshSource, *, units: Units | None = None, up: Up | None = None) -> PreparedObject:
        """Read, check and prepare a mesh ahead of time. The last few are kept in any case."""
        with self._turn:
            return self._objects.get(mesh, units, up)

    def generate(self, mesh: MeshSource, command: Command, **options: Any) -> Interaction:
        """One result. The options are those of `variations`."""
        return self.variations(mesh, command, 1, **options)[0]

    @torch.no_grad()
    def variations(
        self,
        mesh: MeshSource,
        command: Command,
        count: int,
        *,
        seed: int | None = None,
        units: Units | None = None,
        up: Up | None = None,
        object_at: FloorPose | None = None,
        person_at: FloorPose | None = None,
        via: Sequence[FloorPose] | None = None,
        goal: FloorPose | None = None,
        height: float | None = None,
        rest_offsets: ArrayLike | None = None,
        duration: float | None = None,
        after: Interaction | None = None,
        progress: Progress | None = None,
    ) -> list[Interaction]:
        """`count` results in one batch, with the seeds `seed`, `seed + 1` and so on.

        docs/python.md describes the options. `progress(stage, fraction)` is called between the stages, and an
        exception that it raises cancels the request. Every refusal is an `InputError`.
        """
        seeds = _seeds(seed, count)
        with self._turn:
            actions = self._reader.read(command)
            words = command if isinstance(command, str) else ", then ".join(command)
            prepared = self._objects.get(mesh, units, up)
            scene = Scene.of(
                prepared.shape,
                object_at=object_at,
                person_at=person_at,
                via=via,
                goal=goal,
                height=height,
                rest_offsets=rest_offsets,
                duration=duration,
                before=None if after is None else prepared.last_frame(after),
                both_hands=bool(BOTH_HANDS.search(words)),
            )
            made = self._perform(prepared, words, actions, scene, seeds, progress or (lambda stage, fraction: None))
        return [
            _joined(prepared, scene, parts, command=words, seed=seed, actions=tuple(actions))
            for seed, parts in zip(seeds, made, strict=True)
        ]

    def _perform(
        self,
        prepared: PreparedObject,
        words: str,
        actions: list[str],
        scene: Scene,
        seeds: list[int],
        progress: Progress,
    ) -> list[list[Performance]]:
        rngs = [np.random.default_rng(seed) for seed in seeds]
        made: list[list[Performance]] = [[] for _ in seeds]
        reached, index = 0.0, 0

        def report(stage: str, fraction: float) -> None:
            nonlocal reached
            reached = max(reached, (index + fraction) / len(actions))  # A retry does not go backwards.
            progress(stage, reached)

        for index, action in enumerate(actions):
            habit, text = self._weights.habits[action], self._text(action, words)
            legs = [Leg.of(scene, actions, habit, index, parts[-1].motion[-1:] if parts else None) for parts in made]
            directed = legs[0].directed or len(actions) > 1
            if directed and not self._weights.config.additions:
                raise SceneError(
                    "These weights, of the paper's preset, take no person_at, goal, via, unusual duration or sequence."
                )
            performer = replace(self._performer, solve=True) if directed else self._performer
            jobs = [Job(leg, text, scene.offsets, rng) for leg, rng in zip(legs, rngs, strict=True)]
            for parts, performance in zip(made, performer.perform(jobs, prepared.shape, report), strict=True):
                parts.append(performance)
        return made

    def _text(self, action: str, words: str) -> Tensor:
        if self._weights.config.additions:
            return self._weights.action_texts[action]
        return self._clip.embed([words])[0]


def _seeds(seed: int | None, count: int) -> list[int]:
    if not isinstance(count, Integral) or not 1 <= count <= MAX_COUNT:
        raise SceneError(f"count must be a whole number from 1 to {MAX_COUNT}; got {count!r:.40}.")
    seed = secrets.randbelow(2**31) if seed is None else seed
    if not isinstance(seed, Integral) or not 0 <= seed < SEEDS:
        raise SceneError(f"seed must be a whole number from 0 to 2**63 - 1; got {seed!r:.40}.")
    return [(int(seed) + number) % SEEDS for number in range(count)]


def _joined(prepared: PreparedObject, scene: Scene, parts: list[Performance], **about: Any) -> Interaction:
    """Each part starts with the frame that the one before ended on."""
    motion = reduce(Motion.followed_by, (part.motion[1:] for part in parts[1:]), parts[0].motion)
    quality = parts[0].quality
    if len(parts) > 1:
        quality = figures(motion, prepared.shape) | {"obeys": min(part.quality["obeys"] for part in parts)}
    return prepared.interaction(motion.moved(scene.origin), parts[0].key_points, quality=quality, **about)
