"""The generator node: a mesh and a command in, trajectories out."""

from rog_ros import exits

if __name__ == "__main__":
    exits.exit_at_once_on_signals()
    exits.report_failed_imports()

from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from rclpy.task import Future
from std_srvs.srv import Trigger

from rog_ros.managed import FAILURE, SUCCESS, ManagedNode, run
from rog_ros.msg import Status
from rog_ros.serving.codes import Refusal
from rog_ros.serving.commands import CommandTopic
from rog_ros.serving.desk import Desk
from rog_ros.serving.routes import GenerateAction, offer_service
from rog_ros.serving.worker import Job
from rog_ros.settings import GENERATOR
from rog_ros.wire import BURST


class Generator(ManagedNode):
    """Its interfaces exist in every state, so that a request which comes too early is told so."""

    def __init__(self) -> None:
        super().__init__("rog_generator", GENERATOR)
        self._desk = Desk(self)
        self._loaded: dict[str, Any] = {}
        self._load_failure = ""
        CommandTopic(self, self._desk)
        GenerateAction(self, self._desk)
        offer_service(self, self._desk)
        # The callback waits its turn in the queue. In the default group it would hold up all other callbacks.
        group = MutuallyExclusiveCallbackGroup()
        self.create_service(Trigger, "rog/reload", self._reload, qos_profile=BURST, callback_group=group)

    def on_started(self) -> None:
        self._desk.inbox.release()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return SUCCESS if self._load() else FAILURE

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._desk.worker.open()
        self.get_logger().info("Ready.")
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._desk.worker.close()
        return SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._desk.engine.unload()
        self._loaded = {}
        return SUCCESS

    def health(self) -> tuple[str, dict[str, Any]]:
        desk, ends = self._desk, self._desk.ends.copy()
        return self._load_failure or desk.fault, {
            **self._loaded,
            "mesh": desk.meshes.present.hash if desk.meshes.present else "",
            "waiting": desk.worker.waiting,
            "ended": ends.total(),
            "succeeded": ends[Status.OK],
        }

    def _load(self) -> bool:
        options = {name: self.setting(name) for name in ("weights", "device", "sampler", "relation_backend")}
        chosen = {name: value for name, value in options.items() if value != GENERATOR[name].default}
        try:
            self._desk.engine.load(**chosen)
        except Exception as error:
            self._load_failure = f"Cannot load the model: {error}"
            self.get_logger().error(self._load_failure)
            return False
        self._loaded, self._load_failure = options, ""
        return True

    async def _reload(self, _request: Trigger.Request, _response: Trigger.Response) -> Trigger.Response:
        done = Future()
        job = Job(lambda _: self._load(), lambda outcome: self.settle(done, outcome))

        def submit() -> None:
            try:
                self._desk.worker.submit(job)
            except Refusal as refusal:
                job.end(refusal)

        self._desk.inbox.add(submit)
        outcome = await done
        if outcome is True:
            return Trigger.Response(success=True, message="Reloaded.")
        return Trigger.Response(
            success=False, message=str(outcome or f"{self._load_failure} The old one still serves.")
        )


if __name__ == "__main__":
    run(Generator)
