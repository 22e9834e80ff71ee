"""The life of a request, whichever route it came by: queued, running, and ended exactly once."""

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
from rog_ros.serving.codes import Refusal, verdict
from rog_ros.serving.engine import Engine
from rog_ros.serving.floor import Floor
from rog_ros.serving.inbox import Inbox
from rog_ros.serving.meshes import MeshInbox, ReceivedMesh
from rog_ros.serving.outbox import Outbox
from rog_ros.serving.requests import Order, read_order
from rog_ros.serving.worker import Job, Worker
from rog_ros.wire import make

_PROGRESS_PERIOD = 0.25  # Seconds. More often would push the ends of requests out of the latched statuses.


@dataclass(eq=False)
class Ticket:
    id: str
    feedback: Callable[[str, float], None] = lambda stage, fraction: None
    answer: Future = field(default_factory=Future)  # Of the fields of an action's result or a service's response.
    job: Job | None = None
    mesh_hash: str = ""
    reported: float = 0.0
    ended: int = 0  # When, in nanoseconds since the epoch.

    @property
    def failed(self) -> bool:
        return self.answer.done() and self.answer.result()["status"].code != Status.OK


class Desk:
    def __init__(self, node: ManagedNode) -> None:
        self._node = node
        self.engine = Engine()
        self.outbox = Outbox(node)
        self.worker = Worker(node.setting("queue_size"))
        self.floor = Floor(node)
        self.inbox = Inbox(node, held=node.setting("autostart"))
        self.meshes = MeshInbox(self.inbox, self._on_mesh)
        self.ends: Counter[int] = Counter()
        self.fault = ""  # The last request's, if it was the node's and not the client's.
        self._mesh_job: Job | None = None

    def read(self, request: MotionRequest) -> Order:
        return read_order(request, self.meshes, self.floor)

    def submit(self, ticket: Ticket, read: Callable[[], Order]) -> None:
        """Queue the request that `read` returns. Whatever `read` raises ends the request."""
        if ticket.ended:  # It was canceled while the node started.
            return
        try:
            self.worker.check_open()
            order = read()
            ticket.mesh_hash = order.mesh.hash
            ticket.job = Job(partial(self._work, ticket, order), partial(self.end, ticket))
            self.worker.submit(ticket.job, partial(self._report, ticket, Status.QUEUED, Status.OK, "Queued."))
            if order.mesh is self.meshes.present:
                self._mesh_job = None  # The mesh is in use, so a newer one does not cancel it.
        except Exception as error:
            self.end(ticket, error)

    def cancel(self, ticket: Ticket) -> None:
        reason = Refusal(Status.CANCELED, "Canceled by the client.")
        if job := ticket.job:
            self.worker.stop(job, reason)
        elif not ticket.ended:
            self.end(ticket, reason)

    def judged(self, error: Exception) -> tuple[int, str]:
        code, sentence = verdict(error)
        if code == Status.INTERNAL:
            self._node.get_logger().error("".join(traceback.format_exception(error)))
        traceback.clear_frames(error.__traceback__)  # They hold the model's tensors and the request's mesh.
        return code, sentence

    def _work(self, ticket: Ticket, order: Order, job: Job) -> dict[str, Any]:
        def progress(stage: str, fraction: float) -> None:
            job.checkpoint()
            if time.monotonic() > ticket.reported + _PROGRESS_PERIOD:
                ticket.reported = time.monotonic()
                self._report(ticket, Status.RUNNING, Status.OK, stage, float(fraction))
                ticket.feedback(stage, float(fraction))

        progress("mesh", 0)
        clips = self.engine.generate(ticket.id, order, progress)
        job.checkpoint()
        return self.outbox.results(ticket.id, order, clips)

    def end(self, ticket: Ticket, outcome: dict[str, Any] | Exception) -> None:
        if isinstance(outcome, Exception):
            (code, sentence), fields = self.judged(outcome), {}
        else:
            human = outcome["humans"][0]
            code, sentence, fields = Status.OK, f"Made {human.times[-1]:.1f} s of motion, seed {human.seed}.", outcome
        ticket.ended = time.time_ns()
        ticket.job = None
        self.ends[code] += 1
        self.fault = sentence if code >= Status.QUEUE_FULL else ""
        status = self._report(ticket, Status.ENDED, code, sentence, 1.0)
        self._node.settle(ticket.answer, fields | {"status": status})
        if code != Status.REPEATED:
            self._node.get_logger().info(f"Request {ticket.id} ended with code {code}. {sentence}")

    def _report(self, ticket: Ticket, event: int, code: int, sentence: str, progress: float = 0.0) -> Status:
        names = {"request_id": ticket.id, "mesh_hash": ticket.mesh_hash}
        return self.outbox.status(event, code, sentence, progress=progress, **names)

    def _on_mesh(self, mesh: ReceivedMesh, ignored_because: str) -> None:
        """Prepare and acknowledge a mesh from the topic. At most one waits, so a flood of them takes no memory."""
        acknowledge = partial(self._acknowledge, mesh)
        if ignored_because:
            acknowledge(Refusal(Status.CANCELED, ignored_because))
        else:
            if self._mesh_job:
                self.worker.withdraw(self._mesh_job, Refusal(Status.CANCELED, "A newer mesh has replaced it."))
            self._mesh_job = Job(lambda _: self.engine.prepare(mesh), acknowledge, counted=False)
            self.worker.submit(self._mesh_job)

    def _acknowledge(self, mesh: ReceivedMesh, outcome: Any) -> None:
        code, sentence = self.judged(outcome) if isinstance(outcome, Exception) else (Status.OK, "The mesh is ready.")
        self.outbox.status(Status.MESH, code, sentence, mesh_hash=mesh.hash, mesh_sent=basics.time(make, mesh.sent))
        self._node.get_logger().info(f"Mesh {mesh.hash}: {sentence}")
