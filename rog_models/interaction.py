"""The one result type: a person and an object, frame by frame."""

import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import count, takewhile
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from rog_models.body.events import Event, events_of
from rog_models.body.fingers import FINGER_JOINTS, FINGER_NAMES, RELAXED, FingerPoses, Hands, continued_from
from rog_models.body.skeleton import BONES, FPS, JOINT_NAMES, JOINTS, PARENTS, WRISTS
from rog_models.errors import InputError, SceneError
from rog_models.files import StrPath, written_whole

FORMAT_VERSION = 2  # A result with exactly one object is still a file of version 1.
MAX_FILE_BYTES = 2 << 30  # Unpacked.
BONE_TOLERANCE = 0.05  # Metres by which a bone's length in `joint_positions` may differ from its rest offset's.

Floats = NDArray[np.float32]

# T, V and F are the numbers of frames, vertices and faces.
_ARRAYS: dict[str, tuple[type, tuple[int | str, ...]]] = {
    "rest_offsets": (np.float32, (JOINTS, 3)),
    "joint_positions": (np.float32, ("T", JOINTS, 3)),
    "joint_rotations": (np.float32, ("T", BONES, 4)),
    "object_position": (np.float32, ("T", 3)),
    "object_rotation": (np.float32, ("T", 4)),
    "object_vertices": (np.float32, ("V", 3)),
    "object_faces": (np.int32, ("F", 3)),
    "object_anchor": (np.float32, (3,)),
    "key_points": (np.float32, (24, 3)),
    "contacts": (np.bool_, ("T", 4)),
    "finger_rotations": (np.float32, ("T", FINGER_JOINTS, 4)),
}

_OF_THE_BODY = "rest_offsets", "joint_positions", "joint_rotations", "finger_rotations"
_OF_THE_OBJECT = (
    *(name for name in _ARRAYS if name not in _OF_THE_BODY),
    "units",
    "up",
    "object_glb",
    "object_shift",
    "part",
    "part_origin",
    "mass",
)


@dataclass(frozen=True, eq=False, repr=False)
class Interaction:
    """Metres, Z up, quaternions xyzw. World points of the object are `rotation * vertex + position`."""

    command: str
    seed: int
    rest_offsets: Floats  # (24, 3), from each joint's parent
    joint_positions: Floats  # (T, 24, 3), world
    joint_rotations: Floats  # (T, 22, 4), relative to the parent; joint 0's is in the world
    object_position: Floats  # (T, 3)
    object_rotation: Floats  # (T, 4)
    object_vertices: Floats  # (V, 3), the user's mesh in metres and Z up, with its own origin
    object_faces: NDArray[np.int32]  # (F, 3)
    object_anchor: Floats  # (3,), the centre of the bounding box's bottom face, in the mesh's frame
    key_points: Floats  # (24, 3), in the mesh's frame
    contacts: NDArray[np.bool_]  # (T, 4): left hand, right hand, left foot, right foot on the object
    actions: tuple[str, ...] = ()  # What the command was understood as, in order.
    quality: dict[str, float] = field(default_factory=dict)
    units: str = "m"  # The units and the up axis that the mesh was read with.
    up: str = "z"
    object_glb: bytes = b""  # The object with its own materials, if it has any; see `ObjectMesh.glb`.
    fps: int = FPS
    object_shift: tuple[float, ...] = (0.0, 0.0, 0.0)  # The user's vertices less `object_vertices`; see `ObjectMesh`.
    action_starts: tuple[int, ...] = ()  # The frame in which each of the `actions` begins, if that is known.
    part: str = ""  # The object's name, if it is a part of a world.
    part_origin: tuple[float, ...] = ()  # The (x, y, z, yaw) at which that world had it before anyone moved it.
    others: tuple["Interaction", ...] = ()  # The same frames with each object that earlier clips handled.
    # (T, 30, 4), relative to the parent; see `body.fingers`. The hands are relaxed if it is left out, or is left over
    # from a clip of another length, as when a program that knows no fingers cuts the other arrays with `replace`.
    finger_rotations: Floats = field(default_factory=lambda: RELAXED[None])
    mass: float = 0.0  # The object's, in kilograms, or 0 if that is unknown.

    joint_names = JOINT_NAMES
    finger_names = FINGER_NAMES
    parents = PARENTS

    def __post_init__(self) -> None:
        frames, fingers = np.shape(self.joint_positions)[:1], np.shape(self.finger_rotations)
        if fingers[1:] == RELAXED.shape and fingers[:1] != frames:
            object.__setattr__(self, "finger_rotations", np.tile(RELAXED, (*frames, 1, 1)))
        sizes: dict[int | str, int] = {}
        for name, (dtype, shape) in _ARRAYS.items():
            value: NDArray[Any] = np.ascontiguousarray(getattr(self, name), dtype=dtype)
            wanted = [
                n if isinstance(n, int) else sizes.setdefault(n, got)
                for n, got in zip(shape, value.shape, strict=False)
            ]
            if value.ndim != len(shape) or list(value.shape) != wanted or not (value.size or shape[0] in ("V", "F")):
                raise InputError(f"{name} has the shape {value.shape}, not {shape}.")
            if not np.isfinite(value).all():
                raise InputError(f"{name} holds numbers that are not finite.")
            if name.endswith(("rotation", "rotations")) and abs(np.linalg.norm(value, axis=-1) - 1).max() > 1e-3:
                raise InputError(f"{name} holds quaternions that are not of unit length.")
            object.__setattr__(self, name, value)
        if self.has_object != bool(len(self.object_faces)):
            raise InputError("Of object_vertices and object_faces, one is empty and the other is not.")
        if self.has_object and not 0 <= self.object_faces.min() <= self.object_faces.max() < len(self.object_vertices):
            raise InputError("object_faces names vertices that object_vertices lacks.")
        if self.fps <= 0:
            raise InputError(f"fps is {self.fps}; it must be positive.")
        if not isinstance(self.mass, Real) or not 0 <= self.mass < np.inf:
            raise InputError(f"mass is {self.mass!r:.40}; it must be kilograms, or 0 if it is unknown.")
        object.__setattr__(self, "mass", float(self.mass))
        lengths = np.linalg.norm(self.joint_positions[:, 1:] - self.joint_positions[:, PARENTS[1:]], axis=-1)
        if (miss := abs(lengths - np.linalg.norm(self.rest_offsets[1:], axis=-1)).max()) > BONE_TOLERANCE:
            raise InputError(f"A bone in joint_positions is {miss:.3g} m off its length in rest_offsets; use metres.")

    def __repr__(self) -> str:
        return f"Interaction({self.command!r}, seed={self.seed}, {self.frames} frames)"

    @property
    def frames(self) -> int:
        return len(self.joint_positions)

    @property
    def has_object(self) -> bool:
        """Without one, the mesh is empty, and the object's other arrays are zeros and identities."""
        return len(self.object_vertices) > 0

    @property
    def times(self) -> NDArray[np.float64]:
        """Each frame's seconds from the start."""
        return np.arange(self.frames, dtype=np.float64) / self.fps

    @property
    def duration(self) -> float:
        return (self.frames - 1) / self.fps

    @property
    def object_size(self) -> Floats:
        """The edges of the mesh's upright bounding box."""
        return np.ptp(self.object_vertices, axis=0) if self.has_object else np.zeros(3, np.float32)

    @property
    def anchor_path(self) -> Floats:
        """(T, 3): the anchor in the world."""
        return self.object_to_world(self.object_anchor[None])[:, 0]

    @cached_property
    def events(self) -> tuple[Event, ...]:
        """The grasps, releases and footfalls, in order of time. A clip that starts holding has a grasp at 0."""
        return events_of(self)

    def until(self, seconds: float) -> "Interaction":
        """The part up to the frame nearest to that time. As `after`, it interrupts the person there."""
        if not isinstance(seconds, Real) or not 0 <= seconds <= self.duration + 0.5 / self.fps:
            raise SceneError(f"The time must be 0 to {self.duration:.2f} s, the clip's duration; got {seconds!r:.40}.")
        frames = min(round(seconds * self.fps) + 1, self.frames)
        starts = tuple(start for start in self.action_starts if start < max(frames - 1, 1))
        actions = self.actions[: len(starts)] if self.action_starts else self.actions
        cut = replace(self.at_frames(np.arange(frames)), actions=actions, action_starts=starts)
        return cut._with_objects(sorted(cut.by_object(), key=_last_touch)) if self.others else cut

    def at_frames(self, frames: NDArray[np.integer]) -> "Interaction":
        """Only these frames. The quality figures were those of the whole, and are left out."""
        timed = {name: getattr(self, name)[frames] for name, (_, shape) in _ARRAYS.items() if shape[0] == "T"}
        return replace(self, **timed, quality={}, others=tuple(other.at_frames(frames) for other in self.others))

    def by_object(self) -> list["Interaction"]:
        """The same frames for each object alone. The last is this clip's own."""
        return [*self.others, replace(self, others=()) if self.others else self][: len(self.others) + self.has_object]

    @staticmethod
    def join(clips: Sequence["Interaction"]) -> "Interaction":
        """Results of which each continues the one before, on one timeline. An object rests while it is not handled."""
        from rog_models.timeline import joined

        return joined(clips)

    def with_fingers_from(self, earlier: "Interaction | None") -> "Interaction":
        """With fingers that start as those of an earlier clip end, and take their own pose within a few frames."""
        if earlier is None:
            return self
        fingers = continued_from(earlier.finger_rotations[-1], self.finger_rotations)
        others = tuple(replace(other, finger_rotations=fingers) for other in self.others)
        return replace(self, finger_rotations=fingers, others=others)

    def among(self, earlier: Sequence["Interaction"]) -> "Interaction":
        """With the objects of earlier clips resting where those end."""
        resting = [clip.at_frames(np.full(self.frames, -1)) for clip in earlier]
        untouched = [replace(clip, contacts=np.zeros_like(clip.contacts)) for clip in resting]
        return self._with_objects([*untouched, self]) if earlier else self

    @property
    def moves_others(self) -> bool:
        return any(other.contacts.any() for other in self.others)

    def _with_objects(self, clips: Sequence["Interaction"]) -> "Interaction":
        """With the objects of these clips, of which the last becomes its own."""
        own = [replace(self, others=(), **{name: getattr(clip, name) for name in _OF_THE_OBJECT}) for clip in clips]
        return replace(own[-1], others=tuple(own[:-1]))

    def object_to_world(self, points: NDArray[np.floating]) -> Floats:
        """(N, 3) points of the mesh's frame as (T, N, 3) in the world.

        If the mesh was shifted, they may be the user's own coordinates or those of `object_vertices`. The two are
        a kilometre or more apart, so each point is taken in the one that puts it nearer to the object.
        """
        shifted = np.subtract(points, self.object_shift)
        points = np.where(
            (np.linalg.norm(shifted, axis=-1) < np.linalg.norm(points, axis=-1))[:, None], shifted, points
        )
        R_world_object = Rotation.from_quat(self.object_rotation).as_matrix()
        return (points @ R_world_object.transpose(0, 2, 1) + self.object_position[:, None]).astype(np.float32)

    def world_rotations(self) -> Floats:
        """(T, 24, 3, 3): each joint's rotation in the world. A palm turns with its wrist."""
        world = np.tile(np.eye(3), (self.frames, JOINTS, 1, 1))
        local = Rotation.from_quat(self.joint_rotations.reshape(-1, 4)).as_matrix()
        world[:, :BONES] = local.reshape(self.frames, BONES, 3, 3)
        for joint in range(1, JOINTS):
            world[:, joint] = world[:, PARENTS[joint]] @ world[:, joint]
        return world.astype(np.float32)

    def finger_poses(self) -> FingerPoses:
        """The finger joints' places and rotations in the world, and the fingertips."""
        wrists, R_world_wrist = self.joint_positions[:, WRISTS], self.world_rotations()[:, WRISTS]
        return Hands.of(self.rest_offsets).posed(wrists, R_world_wrist, self.finger_rotations)

    def save(self, path: StrPath) -> None:
        """Write an `.npz` that loads without pickle."""
        stored: dict[str, Any] = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "others"} | {
            "format_version": 1 if self.has_object and not self.others else FORMAT_VERSION,
            "action_starts": np.array(self.action_starts, dtype=int),
            "joint_names": JOINT_NAMES,
            "actions": np.array(self.actions, dtype=str),
            "quality": json.dumps(self.quality),
        }
        for prefix, clip in [("", self), *((f"other_{n}_", other) for n, other in enumerate(self.others))]:
            stored |= {prefix + name: getattr(clip, name) for name in _OF_THE_OBJECT}
            stored[f"{prefix}object_glb"] = np.frombuffer(clip.object_glb, dtype=np.uint8)
        with written_whole(path) as draft, draft.open("wb") as file:
            np.savez(file, **stored)

    @classmethod
    def load(cls, path: StrPath) -> "Interaction":
        """Read what `save` wrote."""
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_FILE_BYTES:
                    raise InputError(f"it unpacks to more than {MAX_FILE_BYTES >> 30} GiB.")
            with np.load(path, allow_pickle=False) as stored:
                if (version := int(stored["format_version"])) not in range(1, FORMAT_VERSION + 1):
                    raise InputError(f"its format is version {version}; this rog_ros reads up to {FORMAT_VERSION}.")
                if tuple(stored["joint_names"]) != JOINT_NAMES:
                    raise InputError("its joint_names are not those of this skeleton, in their order.")
                body = {name: stored[name] for name in _OF_THE_BODY if name in stored or name != "finger_rotations"}
                if len(body.get("finger_rotations", body["joint_positions"])) != len(body["joint_positions"]):
                    raise InputError("its finger_rotations have another number of frames than its joint_positions.")
                clip = cls(
                    **body,
                    **_object_in(stored, ""),
                    command=str(stored["command"]),
                    seed=int(stored["seed"]),
                    actions=tuple(stored["actions"].tolist()),
                    quality={name: float(value) for name, value in json.loads(str(stored["quality"])).items()},
                    action_starts=tuple(map(int, stored.get("action_starts", ()))),
                    fps=int(stored["fps"]),
                )
                prefixes = takewhile(lambda prefix: f"{prefix}contacts" in stored, (f"other_{n}_" for n in count()))
                return replace(clip, others=tuple(replace(clip, **_object_in(stored, prefix)) for prefix in prefixes))
        except Exception as error:  # zipfile, its codecs and numpy raise a dozen kinds for a damaged file.
            raise InputError(f"Cannot read {path} as an interaction: {error}") from error


def _object_in(stored: Any, prefix: str) -> dict[str, Any]:
    """The fields of one object, from the keys of an `.npz` that start with a prefix."""
    found = {name: stored[prefix + name] for name in _ARRAYS if name not in _OF_THE_BODY}
    return found | {
        "units": str(stored[f"{prefix}units"]),
        "up": str(stored[f"{prefix}up"]),
        "object_glb": stored[f"{prefix}object_glb"].tobytes(),
        "object_shift": tuple(np.reshape(stored.get(f"{prefix}object_shift", np.zeros(3)), 3).astype(float).tolist()),
        "part_origin": tuple(
            np.reshape(stored.get(f"{prefix}part_origin", ()), (-1, 4)).astype(float).ravel().tolist()
        ),
        "part": str(stored.get(f"{prefix}part", "")),
        "mass": float(stored.get(f"{prefix}mass", 0)),
    }


def _last_touch(clip: Interaction) -> int:
    return int(np.flatnonzero(clip.contacts.any(axis=1)).max(initial=-1))
