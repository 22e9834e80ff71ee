"""The generator node: a mesh and a command in, trajectories out."""

from rog_ros import exits

if __name__ == "__main__":
    exits.exit_at_once_on_signals()
    exits.report_failed_imports()

from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from rclpy.task import Future
from std_srvs.srv import Trigger

from rog_models import InputError
from rog_ros.managed import FAILURE, SUCCESS, ManagedNode, run
from rog_ros.msg import Status
from rog_ros.serving.calls import GenerateAction, offer_service
from rog_ros.serving.codes import Refusal
from rog_ros.serving.commands import CommandTopic
from rog_ros.serving.dispatcher import Dispatcher
from rog_ros.serving.worker import WorkItem
from rog_ros.serving.world_view import WorldView
from rog_ros.settings import GENERATOR
from rog_ros.wire import BURST


class Generator(ManagedNode):
    """Its interfaces exist in every state, so that a request which comes too early is told so."""

    def __init__(self) -> None:
        super().__init__("rog_generator", GENERATOR)
        self._dispatcher = Dispatcher(self)
        self._loaded: dict[str, Any] = {}
        self._load_failure = ""
        self._is_unplaced = False
        self._commands = [CommandTopic(self, self._dispatcher, name) for name in self._dispatcher.scheduler.names]
        WorldView(self, lambda: (self._dispatcher.world.present, self._dispatcher.scheduler.shown()))
        GenerateAction(self, self._dispatcher)
        offer_service(self, self._dispatcher)
        # The callback waits its turn in the queue. In the default group it would hold up all other callbacks.
        group = MutuallyExclusiveCallbackGroup()
        self.create_service(Trigger, "rog/reload", self._reload, qos_profile=BURST, callback_group=group)
        self.create_service(Trigger, "rog/reset", self._reset, qos_profile=BURST, callback_group=group)

    def on_started(self) -> None:
        self._place_people_once()
        self._dispatcher.inbox.release()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self._dispatcher.world.load(self.setting("world"))
        except InputError as error:
            self._load_failure = f"Cannot load the world: {error}"
            self.get_logger().error(self._load_failure)
            return FAILURE
        return SUCCESS if self._load() else FAILURE

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._dispatcher.worker.open()
        self._is_unplaced = not self._dispatcher.scheduler.shown()
        self.main_executor.create_task(self._place_people_once)
        self.get_logger().info("Ready.")
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._dispatcher.worker.close()
        return SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._dispatcher.scheduler.clear()
        self._dispatcher.engine.unload()
        self._loaded = {}
        return SUCCESS

    def health(self) -> tuple[str, dict[str, Any]]:
        dispatcher, ends = self._dispatcher, self._dispatcher.ends.copy()
        return self._load_failure or dispatcher.fault, {
            **self._loaded,
            "mesh": dispatcher.meshes.present.hash if dispatcher.meshes.present else "",
            "waiting": dispatcher.worker.waiting,
            "ended": ends.total(),
            "succeeded": ends[Status.OK],
        }

    def _place_people_once(self) -> None:
        """After an activation, and ahead of the requests that have waited for it."""
        if self._is_unplaced:
            self._is_unplaced = False
            self._dispatcher.inbox.add(self._place_people, first=True)

    def _place_people(self) -> None:
        for commands in self._commands if self._dispatcher.scheduler.places else ():
            commands.stand()

    def _load(self) -> bool:
        options = {name: self.setting(name) for name in ("weights", "device", "sampler", "relation_backend")}
        chosen = {name: value for name, value in options.items() if value != GENERATOR[name].default}
        try:
            self._dispatcher.engine.load(**chosen)
        except Exception as error:
            self._load_failure = f"Cannot load the model: {error}"
            self.get_logger().error(self._load_failure)
            return False
        self._loaded, self._load_failure = options, ""
        return True

    async def _in_turn(self, work: Callable[[], Any], at_once: Callable[[], None] = lambda: None) -> Any:
        """Do some work after the requests that have come, and give its outcome. `at_once` goes before later ones."""
        done = Future()
        item = WorkItem(lambda _: work(), lambda outcome: self.resolve(done, outcome))

        def submit() -> None:
            try:
                self._dispatcher.worker.submit(item)
                at_once()
            except Refusal as refusal:
                item.end(refusal)

        self._dispatcher.inbox.add(submit)
        return await done

    async def _reset(self, _request: Trigger.Request, _response: Trigger.Response) -> Trigger.Response:
        def at_once() -> None:
            self._dispatcher.world.reset()
            for commands in self._commands:
                commands.forget()
            self._place_people()

        refusal = await self._in_turn(self._dispatcher.scheduler.reset, at_once)
        return Trigger.Response(success=not refusal, message=str(refusal or "The scene is as it was at the start."))

    async def _reload(self, _request: Trigger.Request, _response: Trigger.Response) -> Trigger.Response:
        outcome = await self._in_turn(self._load)
        if outcome is True:
            return Trigger.Response(success=True, message="Reloaded.")
        return Trigger.Response(
            success=False, message=str(outcome or f"{self._load_failure} The old one still serves.")
        )


if __name__ == "__main__":
    run(Generator)
