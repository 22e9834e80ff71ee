"""A MotionRequest as the model's arguments. What is oversized or malformed is refused without queueing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rog_models import CommandError, SceneError, World
from rog_models.body.skeleton import JOINTS
from rog_models.language.locomotion import needs_no_object
from rog_models.language.reader import MAX_ACTIONS, MAX_CHARACTERS
from rog_models.options import MOST_WAYPOINTS
from rog_ros.mapping.basics import nanoseconds
from rog_ros.msg import MotionRequest
from rog_ros.serving.meshes import MeshSelector, ReceivedMesh
from rog_ros.serving.poses import PoseReader

MOST_POINTS = 256  # Of `via`, each of which is transformed on its own. A `path` takes more.
MOST_GRIPS = 2


@dataclass(frozen=True)
class ModelInput:
    """A checked request, with its poses in the world frame."""

    mesh: ReceivedMesh | None  # None for a person who only walks or stands, or handles a `part`.
    commands: list[str]
    options: dict[str, Any]  # Keywords of `Synthesizer.generate`.
    count: int = 1
    after: tuple[str, int, float] | None = None  # A request's id, one of its variations, and a time in it or -1.
    with_paths: bool = False
    world: World = field(default_factory=World)  # As it was when the request came.
    part: str = ""  # The object, if it is a part of that.
    is_command: bool = False  # Whether it came by topic,
    goes_on: bool = False  # and is to go on from the person's latest result.
    person: str = ""
    start: int = 0  # Nanoseconds on the node's clock, or 0 for as soon as it can.
    interrupt: bool = False
    keep_clear: bool = False
    names_object: bool = True  # If not, `mesh` is the topic's, and an object that the person holds goes before it.


def read_request(
    request: MotionRequest, meshes: MeshSelector, poses: PoseReader, world: World, people: Sequence[str]
) -> ModelInput:
    _check_sizes(request)
    _check_timing(request, people)
    options = {
        "object_at": poses.object_place("object_at", request.object_at, on=request.object_on),
        "person_at": poses.pose_if_given("person_at", request.person_at, not request.ignore_person_yaw),
        "via": [poses.point(f"via[{index}]", point) for index, point in enumerate(request.via)]
        or poses.path(request.path)
        or None,
        "goal": poses.object_place("goal", request.goal, not request.ignore_goal_yaw, request.goal_on),
        "person_goal": poses.pose_if_given("person_goal", request.person_goal, not request.ignore_person_goal_yaw),
        "pace": request.pace or None,
        "height": request.height or None,
        "rest_offsets": np.reshape(request.rest_offsets, (JOINTS, 3)) if request.rest_offsets else None,
        "duration": request.duration or None,
        "seed": None if request.seed == -1 else request.seed,
    }
    handling = {
        "hands": request.hands or None,
        "grips": [(point.x, point.y, point.z) for point in request.grips] or None,
        "mass": request.mass or None,
        "object_path": poses.object_path(request.object_path),
    }
    options |= {name: value for name, value in handling.items() if value is not None}
    after = (request.after, request.after_variation, request.after_time) if request.after else None
    is_given = request.mesh.vertices or request.mesh.faces or request.mesh.hash
    if is_given and request.part:
        raise SceneError("Give a mesh or a part, not both.")
    may_hold = meshes.present is None and (request.after or request.interrupt or people[0])
    needs_mesh = is_given or not (request.part or may_hold or needs_no_object(request.commands))
    mesh = meshes.for_request(request.mesh) if needs_mesh else None
    return ModelInput(
        *(mesh, list(request.commands), options, request.count, after, request.with_paths, world, request.part),
        person=request.person or people[0],
        start=nanoseconds(request.start_time),
        interrupt=request.interrupt,
        keep_clear=request.keep_clear,
        names_object=bool(is_given or request.part),
    )


def _check_timing(request: MotionRequest, people: Sequence[str]) -> None:
    if request.person and request.person not in people:
        known = f"the people are {', '.join(people)}" if people[0] else "the generator has no `people`"
        raise SceneError(f"person is {request.person[:64]!r}; {known}.")
    if request.after_time != -1 and not request.after:
        raise SceneError("after_time is a time in the result that `after` names, and that is empty.")
    if request.after_time != -1 and nanoseconds(request.start_time):
        raise SceneError("Give after_time or start_time, not both.")
    if request.interrupt and request.after:
        raise SceneError("Give after or interrupt, not both.")
    if request.keep_clear and request.count != 1:
        raise SceneError(f"count is {request.count}; with keep_clear it must be 1.")


def _check_sizes(request: MotionRequest) -> None:
    if len(request.commands) > MAX_ACTIONS:
        raise CommandError(f"The request has {len(request.commands):,} commands and the limit is {MAX_ACTIONS}.")
    if (length := sum(map(len, request.commands))) > MAX_CHARACTERS:
        raise CommandError(f"The command has {length:,} characters and the limit is {MAX_CHARACTERS:,}.")
    if not any(command.strip() for command in request.commands):
        raise CommandError("The command is empty. Say what to do, such as 'lift the chair'.")
    for name, points, most in ("via", request.via, MOST_POINTS), ("path", request.path.poses, MOST_WAYPOINTS):
        if len(points) > most:
            raise SceneError(f"{name} has {len(points):,} waypoints and the limit is {most:,}.")
    if request.via and request.path.poses:
        raise SceneError("Give via or path, not both.")
    if len(request.grips) > MOST_GRIPS:
        raise SceneError(f"grips has {len(request.grips):,} points; it must have at most {MOST_GRIPS}.")
    if len(request.rest_offsets) not in (0, 3 * JOINTS):
        raise SceneError(f"rest_offsets has {len(request.rest_offsets):,} numbers; it must have {3 * JOINTS} or none.")
