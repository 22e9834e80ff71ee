"""The public API. It turns a mesh, a command and options into a `Request`, which `pipeline.py` carries out."""

import contextlib
import secrets
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from rog_models.config import Guidance
from rog_models.diffusion.fast import FastSampler
from rog_models.diffusion.paper import PaperSampler
from rog_models.diffusion.sampler import Sampler
from rog_models.diffusion.weights import STARTER, Weights
from rog_models.errors import InputError, QualityError, SceneError, WeightsError
from rog_models.files import StrPath
from rog_models.geometry.frames import Units, Up
from rog_models.interaction import Interaction
from rog_models.language.clip import ClipText
from rog_models.language.reader import CommandReader
from rog_models.options import FloorPose
from rog_models.pipeline import Pipeline
from rog_models.prepared import NO_OBJECT, MeshSource, PreparedObject, prepare
from rog_models.progress import Callback, Progress
from rog_models.request import Request
from rog_models.runtime import chosen_device, request_lock
from rog_models.steps import LOCOMOTION, PICK_UP, Hands
from rog_models.world.part import Part, Place
from rog_models.world.world import World

MAX_COUNT = 32
SEEDS = 2**63
SAMPLERS: dict[str, type[Sampler]] = {"fast": FastSampler, "paper": PaperSampler}

Command = str | Sequence[str]


class Synthesizer:
    """Loads the weights once, and generates from them. Threads may share one; their requests take turns.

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
        self._reader = replace(CommandReader.load(folder, self._clip), can_walk=self._weights.config.window > 0)
        if set(self._reader.actions) != set(self._weights.actions):
            raise WeightsError(f"The command reader and the networks in {folder} know different actions.")
        chosen = SAMPLERS[sampler](self._weights, self.device, guidance or Guidance(), relation_backend == "onnx")
        self._pipeline = Pipeline(chosen, self._clip, solve=sampler == "fast" if solve is None else solve)
        self._lock = request_lock()

    @property
    def actions(self) -> tuple[str, ...]:
        """What these weights can do. After "pick up", the person can also hold, put down, hold out and let go."""
        return (*self._weights.actions, *LOCOMOTION * self._reader.can_walk, *[PICK_UP] * bool(self._weights.postures))

    def warm_up(self, mesh: "MeshSource | None" = None) -> None:
        """Load and compile all that requests need, so that none has to wait. It practises on a mesh, or on a chair."""
        if mesh is None:
            from rog_models.geometry.furniture import demo_object

            mesh = demo_object()
        with self._lock:
            self._clip.warm_up()
            self._pipeline.sampler.warm_up()
            prepared = self.prepare(mesh)
            directed = {"person_at": (0, prepared.shape.bounds[1, 1].item() + 0.5), "goal": (1, 0)}
            scenes: list[dict[str, Any]] = [{}, directed] if self._weights.config.plan_features else [{}]
            if self._reader.can_walk:
                scenes.append({"goal": (6, 0), "world": World().with_part("post", prepared.mesh, Place(3, 0))})
            scenes += [scenes[-1] | {"mass": 12}] if self._weights.postures else []
            for scene in scenes:
                with contextlib.suppress(QualityError, SceneError):
                    self.generate(prepared, f"{self.actions[0]} the chair", seed=0, **scene)

    def prepare(self, mesh: MeshSource, *, units: Units | None = None, up: Up | None = None) -> PreparedObject:
        """Read, check and prepare a mesh ahead of time. The last few are kept in any case."""
        with self._lock:
            return prepare(mesh, units, up)

    def generate(self, mesh: "MeshSource | None", command: Command, **options: Any) -> Interaction:
        """One result. The options are those of `variations`."""
        return self.variations(mesh, command, 1, **options)[0]

    def variations(
        self,
        mesh: "MeshSource | None",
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
        person_goal: FloorPose | None = None,
        pace: float | None = None,
        height: float | None = None,
        rest_offsets: ArrayLike | None = None,
        duration: float | None = None,
        after: Interaction | None = None,
        world: World | None = None,
        hands: Hands | None = None,
        grips: ArrayLike | None = None,
        mass: float | None = None,
        object_path: ArrayLike | None = None,
        progress: Callback | None = None,
    ) -> list[Interaction]:
        """`count` results in one batch, with the seeds `seed`, `seed + 1` and so on.

        docs/python.md describes the options. `progress(stage, fraction)` is called between the stages, and an
        exception that it raises cancels the request. Every refusal is an `InputError`.
        """
        rngs = {each: np.random.default_rng(each) for each in _seeds(seed, count)}
        with self._lock:
            request = Request.of(
                steps=self._reader.steps(command),
                command=command if isinstance(command, str) else ", then ".join(command),
                actions=self._weights.actions,
                can_walk=self._reader.can_walk,
                prepared=_object(mesh, units, up, after, world),
                object_at=object_at,
                person_at=person_at,
                via=via,
                goal=goal,
                person_goal=person_goal,
                pace=pace,
                height=height,
                rest_offsets=rest_offsets,
                duration=duration,
                after=after,
                world=world,
                part=mesh if isinstance(mesh, Part) else None,
                postures=self._weights.postures,
                hands=hands,
                grips=grips,
                mass=mass,
                object_path=object_path,
            )
            return self._pipeline.run(request, rngs, Progress(progress))


def _object(
    mesh: "MeshSource | None", units: Units | None, up: Up | None, after: Interaction | None, world: World | None
) -> PreparedObject:
    """Without a mesh, a continuation keeps its object, unless the world has that elsewhere by now."""
    if mesh is not None:
        return prepare(mesh, units, up)
    if units is not None or up is not None:
        raise SceneError("There is no mesh; leave out units and up.")
    if not isinstance(after, Interaction) or not after.has_object:
        return NO_OBJECT
    is_there = not isinstance(world, World) or world.after(after).object_of(after)
    return PreparedObject.within(after) if is_there else NO_OBJECT


def _seeds(seed: int | None, count: int) -> list[int]:
    if not isinstance(count, Integral) or not 1 <= count <= MAX_COUNT:
        raise SceneError(f"count must be a whole number from 1 to {MAX_COUNT}; got {count!r:.40}.")
    seed = secrets.randbelow(2**31) if seed is None else seed
    if not isinstance(seed, Integral) or not 0 <= seed < SEEDS:
        raise SceneError(f"seed must be a whole number from 0 to 2**63 - 1; got {seed!r:.40}.")
    return [(int(seed) + number) % SEEDS for number in range(count)]
