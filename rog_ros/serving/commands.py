"""Requests by topic: a goal on rog/goal_pose, and then a command on rog/command."""

import uuid
from dataclasses import dataclass, replace

from geometry_msgs.msg import PoseStamped
from std_msgs.msg import String

from rog_models import InputError, Place, SceneError
from rog_models.language.locomotion import needs_no_object
from rog_ros.managed import ManagedNode
from rog_ros.msg import MotionRequest, Status
from rog_ros.people import topic_of
from rog_ros.serving.codes import Refusal, code_and_message
from rog_ros.serving.dispatcher import Dispatcher, TrackedRequest
from rog_ros.serving.inbox import SendTime
from rog_ros.serving.requests import ModelInput
from rog_ros.wire import BURST

_FIRST_STAND = 1.0  # Seconds.
_OUT_OF_ORDER = "A {} that was sent after this command arrived before it, or the senders' clocks differ. Send it again."


@dataclass(frozen=True)
class _Goal:
    """A floor pose or a place at a height, in the world frame; or, for a refused goal, the code and the message."""

    pose: tuple[float, ...] | Place | None = None
    refusal: tuple[int, str] | None = None


@dataclass(eq=False)
class _Command:
    """The latest attempt at a command. `ros2 topic pub` sends its message every second, and all are one command."""

    text: str
    mesh_hash: str
    goal: _Goal
    seed: int
    height: float
    part: str
    tracked: TrackedRequest
    last_sent: int  # Nanoseconds since the epoch.

    def asks_the_same(self, other: "_Command") -> bool:
        names = "text", "mesh_hash", "goal", "seed", "height", "part"
        return all(getattr(self, name) == getattr(other, name) for name in names)


class CommandTopic:
    """Those of one person."""

    def __init__(self, node: ManagedNode, dispatcher: Dispatcher, person: str) -> None:
        self._node, self._dispatcher, self._person = node, dispatcher, person
        self._goal: _Goal | None = None  # For the next command.
        self._goal_sent = 0
        self._last: _Command | None = None
        dispatcher.inbox.subscribe(PoseStamped, topic_of(person, "goal_pose"), self._on_goal, BURST)
        dispatcher.inbox.subscribe(String, topic_of(person, "command"), self._on_command, BURST)

    def _on_goal(self, stamped: PoseStamped, sent: SendTime) -> None:
        try:
            pose = self._dispatcher.poses.object_place("goal", stamped, self._node.setting("use_goal_yaw"))
            if pose is None:
                raise SceneError("goal has no frame_id; name its frame.")
            numbers = (pose.x, pose.y, pose.z) if isinstance(pose, Place) else pose[:2]
            code, message = Status.OK, f"The next command will end at ({', '.join(f'{n:.2f}' for n in numbers)})."
            self._goal = _Goal(pose)
        except InputError as error:
            code, message = code_and_message(error)
            self._goal = _Goal(refusal=(code, message))
        self._goal_sent = sent.estimated
        self._dispatcher.outbox.status(Status.GOAL, code, message)

    def _on_command(self, message: String, sent: SendTime) -> None:
        tracked, meshes = TrackedRequest(uuid.uuid4().hex), self._dispatcher.meshes
        if sent.estimated < meshes.changed:
            return self._dispatcher.end(tracked, Refusal(Status.NO_MESH, _OUT_OF_ORDER.format("mesh")))
        if self._goal and sent.estimated < self._goal_sent:
            return self._dispatcher.end(tracked, Refusal(Status.BAD_SCENE, _OUT_OF_ORDER.format("goal")))

        mesh_hash, last = meshes.present.hash if meshes.present else "", self._repeated(message.data, sent)
        kept = last.goal if last and (last.tracked.failed or last.mesh_hash == mesh_hash) else _Goal()
        goal, self._goal = self._goal or kept, None
        seed, height, part = map(self._node.setting, ("seed", "height", "part"))
        command = _Command(message.data, mesh_hash, goal, seed, height, part, tracked, sent.estimated)
        if last and not last.tracked.failed and last.asks_the_same(command):
            last.last_sent = sent.estimated
            repeat = Refusal(Status.REPEATED, f"The same command again; see request {last.tracked.id}.")
            return self._dispatcher.submit(tracked, lambda: self._read(command, repeat))
        self._last = command
        self._dispatcher.submit(tracked, lambda: self._read(command, Refusal(*goal.refusal) if goal.refusal else None))

    def _repeated(self, text: str, sent: SendTime) -> _Command | None:
        """The last command, if this one has its words and follows it, or its failure, within `repeat_window`."""
        last, window = self._last, self._node.setting("repeat_window") * 1e9
        if last is None or last.text != text or not window:
            return None
        since = max(last.last_sent, last.tracked.ended if last.tracked.failed else 0)
        return last if sent.estimated - since < window else None

    def _read(self, command: _Command, refusal: Refusal | None) -> ModelInput:
        is_walk, request = needs_no_object([command.text]), MotionRequest(commands=[command.text])
        request.seed, request.height, request.part = command.seed, command.height, "" if is_walk else command.part
        request.person, request.keep_clear = self._person, self._node.setting("keep_clear")
        request.interrupt = self._node.setting("interrupt_commands")
        model_input = self._dispatcher.read(request)
        if refusal:
            raise refusal
        options = model_input.options | {"person_goal" if is_walk else "goal": command.goal.pose}
        return replace(
            model_input,
            options=options,
            is_command=True,
            names_object=True,
            goes_on=self._node.setting("continue_commands"),
        )

    def stand(self) -> None:
        """Have the person stand at their first place, so that they can be seen and kept clear of."""
        request = MotionRequest(commands=["stand"], person=self._person, seed=0, duration=_FIRST_STAND)
        request.height = self._node.setting("height")
        self._dispatcher.submit(TrackedRequest(uuid.uuid4().hex), lambda: self._dispatcher.read(request), counts=False)

    def forget(self) -> None:
        """So that the next command is no repeat, and has no goal from before."""
        self._goal = self._last = None
