"""Takes each request from its arrival to its one ENDED status, whichever way it came."""

import time
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rclpy.task import Future

from rog_ros.managed import ManagedNode
from rog_ros.mapping import basics
from rog_ros.msg import MotionRequest, Status
from rog_ros.serving.codes import Refusal, code_and_message
from rog_ros.serving.engine import Engine
from rog_ros.serving.inbox import Inbox
from rog_ros.serving.meshes import MeshSelector, ReceivedMesh
from rog_ros.serving.outbox import Outbox
from rog_ros.serving.poses import PoseReader
from rog_ros.serving.requests import ModelInput, read_request
from rog_ros.serving.scheduler import Made, Scheduler
from rog_ros.serving.worker import Worker, WorkItem
from rog_ros.serving.world_topics import WorldTopics
from rog_ros.timeline import SECOND
from rog_ros.wire import make

_PROGRESS_PERIOD = 0.25  # Seconds. More often would push the ends of requests out of the latched statuses.


@dataclass(eq=False)
class TrackedRequest:
    """The state of one request, from its arrival to its answer."""

    id: str
    feedback: Callable[[str, float], None] = lambda stage, fraction: None
    answer: Future = field(default_factory=Future)  # Of the fields of an action's result or a service's response.
    item: WorkItem | None = None
    mesh_hash: str = ""
    reported: float = 0.0  # When its progress was last published, by time.monotonic().
    ended: int = 0  # When, in nanoseconds since the epoch.

    @property
    def failed(self) -> bool:
        return self.answer.done() and self.answer.result()["status"].code != Status.OK


class Dispatcher:
    """Owns the generator's parts, and passes requests and meshes between them."""

    def __init__(self, node: ManagedNode) -> None:
        self._node = node
        self.engine = Engine()
        self.scheduler = Scheduler(node, self.engine)
        self.outbox = Outbox(node, self.scheduler.names)
        self.worker = Worker(node.setting("queue_size"))
        self.poses = PoseReader(node)
        self.inbox = Inbox(node, held=node.setting("autostart"))
        self.meshes = MeshSelector(self.inbox, self._on_mesh)
        self.world = WorldTopics(node, self.inbox, self.outbox, self.poses)
        self.ends: Counter[int] = Counter()  # How many requests have ended with each code.
        self.fault = ""  # Why the last request failed, if the node was the cause and not the request.
        self._mesh_item: WorkItem | None = None

    def read(self, request: MotionRequest) -> ModelInput:
        """Check a request against the present mesh, world and TF. Raises InputError."""
        return read_request(request, self.meshes, self.poses, self.world.for_request(), self.scheduler.names)

    def submit(self, tracked: TrackedRequest, read: Callable[[], ModelInput], counts: bool = True) -> None:
        """Queue the request that `read` returns. Whatever `read` raises ends the request.

        One that the node makes itself need not count against `queue_size`.
        """
        if tracked.ended:  # It was canceled while the node started.
            return
        try:
            self.worker.check_open()
            model_input = read()
            tracked.mesh_hash = model_input.mesh.hash if model_input.mesh else ""
            tracked.item = WorkItem(partial(self._work, tracked, model_input), partial(self.end, tracked))
            tracked.item.counts = counts
            self.worker.submit(tracked.item, partial(self._report, tracked, Status.QUEUED, Status.OK, "Queued."))
            if model_input.mesh is self.meshes.present:
                self._mesh_item = None  # The mesh is in use, so a newer one does not cancel it.
        except Exception as error:
            self.end(tracked, error)

    def cancel(self, tracked: TrackedRequest) -> None:
        """End a request with CANCELED: at once if it waits, and at the model's next step if it runs."""
        reason = Refusal(Status.CANCELED, "Canceled by the client.")
        if item := tracked.item:
            self.worker.stop(item, reason)
        elif not tracked.ended:
            self.end(tracked, reason)

    def _code_and_message(self, error: Exception) -> tuple[int, str]:
        code, message = code_and_message(error)
        if code == Status.INTERNAL:
            self._node.get_logger().error("".join(traceback.format_exception(error)))
        traceback.clear_frames(error.__traceback__)  # They hold the model's tensors and the request's mesh.
        return code, message

    def _work(self, tracked: TrackedRequest, model_input: ModelInput, item: WorkItem) -> dict[str, Any]:
        def progress(stage: str, fraction: float) -> None:
            item.checkpoint()
            if time.monotonic() > tracked.reported + _PROGRESS_PERIOD:
                tracked.reported = time.monotonic()
                self._report(tracked, Status.RUNNING, Status.OK, stage, float(fraction))
                tracked.feedback(stage, float(fraction))

        progress("mesh", 0)
        made = self.scheduler.make(tracked.id, model_input, progress)
        item.checkpoint()
        fields = self.outbox.topics[model_input.person].publish(made)
        self.scheduler.keep(made)
        tracked.mesh_hash = made.asked.mesh.hash if made.asked.mesh else ""
        return fields | {"summary": _summary(made, self._node.get_clock().now().nanoseconds)}

    def end(self, tracked: TrackedRequest, outcome: dict[str, Any] | Exception) -> None:
        """Publish the ENDED status and answer the client. `outcome` is its fields and a `summary`, or the error."""
        if isinstance(outcome, Exception):
            (code, message), fields = self._code_and_message(outcome), {}
        else:
            code, message, fields = Status.OK, outcome.pop("summary"), outcome
        tracked.ended = time.time_ns()
        tracked.item = None
        self.ends[code] += 1
        self.fault = message if code >= Status.QUEUE_FULL else ""
        status = self._report(tracked, Status.ENDED, code, message, 1.0)
        self._node.resolve(tracked.answer, fields | {"status": status})
        if code != Status.REPEATED:
            self._node.get_logger().info(f"Request {tracked.id} ended with code {code}. {message}")

    def _report(self, tracked: TrackedRequest, event: int, code: int, message: str, progress: float = 0.0) -> Status:
        names = {"request_id": tracked.id, "mesh_hash": tracked.mesh_hash}
        return self.outbox.status(event, code, message, progress=progress, **names)

    def _on_mesh(self, mesh: ReceivedMesh, ignored_because: str) -> None:
        """Prepare and acknowledge a mesh from the topic. It replaces an earlier one that waits and is not in use."""
        acknowledge = partial(self._acknowledge, mesh)
        if ignored_because:
            acknowledge(Refusal(Status.CANCELED, ignored_because))
        else:
            if self._mesh_item:
                self.worker.withdraw(self._mesh_item, Refusal(Status.CANCELED, "A newer mesh has replaced it."))
            self._mesh_item = WorkItem(lambda _: self.engine.prepare(mesh), acknowledge, is_request=False)
            self.worker.submit(self._mesh_item)

    def _acknowledge(self, mesh: ReceivedMesh, outcome: Any) -> None:
        failed = isinstance(outcome, Exception)
        code, message = self._code_and_message(outcome) if failed else (Status.OK, "The mesh is ready.")
        self.outbox.status(Status.MESH, code, message, mesh_hash=mesh.hash, mesh_sent=basics.time(make, mesh.sent))
        self._node.get_logger().info(f"Mesh {mesh.hash}: {message}")


def _summary(made: Made, now: int) -> str:
    """The sentences of a result's status."""
    person, clip, wait = made.asked.person, made.result.clip, (made.result.start - now) / SECOND
    sentences = [
        (f"Made {clip.duration:.1f} s of motion{f' for {person}' * bool(person)}, seed {clip.seed}.", True),
        (f"The object's mass is taken as {clip.mass:.3g} kg.", clip.mass > 0),
        (f"It starts in {wait:.1f} s.", wait > 0),
        ("The person has left its start, and jumps back there.", made.continues and not made.result.follows),
    ]
    return " ".join(sentence for sentence, applies in sentences if applies)
