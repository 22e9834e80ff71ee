"""The generator's inputs, handled in the order in which they were sent.

rclpy takes one message from each topic in turn. When several wait, a command would then be paired with a mesh or a
goal that was sent before or after its own. So whenever one input arrives, all that wait are taken and sorted.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription

from rog_ros.mapping import Message
from rog_ros.wire import BURST

_MAX_WAITING_BYTES = 1 << 30  # Of the meshes that wait while the node starts.
_MAX_PASSES = 8  # Over all topics, so that a flood cannot keep the executor here.
_MAX_DELIVERY = 5 * 10**9  # Nanoseconds. A message that seems to have taken longer comes from a slow clock.


@dataclass(frozen=True)
class SendTime:
    """When a message was published, in nanoseconds since the epoch."""

    stated: int  # By its sender's system clock.
    estimated: int  # By this machine's: the stated time where that is plausible, else the time of arrival.

    @classmethod
    def of(cls, info: dict[str, Any], may_be_latched: bool) -> "SendTime":
        stated, arrived = info["source_timestamp"], info["received_timestamp"] or time.time_ns()
        plausible = stated <= arrived and (may_be_latched or arrived - stated < _MAX_DELIVERY)
        return cls(stated, stated if plausible else arrived)


class Inbox:
    """Used only on the executor's thread. With `held`, inputs wait until `release` is called."""

    def __init__(self, node: Node, held: bool) -> None:
        self._node, self._held = node, held
        self._subscriptions: list[tuple[Subscription, Callable[[Message, dict[str, Any]], None]]] = []
        self._waiting: list[tuple[int, Callable[[], None]]] = []
        self._waiting_bytes = 0

    def subscribe(
        self,
        kind: type,
        topic: str,
        callback: Callable[[Message, SendTime], None],
        qos: QoSProfile,
        raw: bool = False,
        may_be_latched: bool = False,
        first: bool = False,
    ) -> None:
        """With `first`, the topic's messages go before all others that wait, whenever they were sent."""

        def keep(message: Message, info: dict[str, Any]) -> None:
            sent = SendTime.of(info, may_be_latched)
            self._waiting.append((0 if first else sent.estimated, partial(callback, message, sent)))
            self._waiting_bytes += len(message) if raw else 0

        def receive(message: Message, info: dict[str, Any]) -> None:
            keep(message, info)
            self._handle_waiting()

        # A topic with a latched and a volatile subscription would warn of every volatile publisher.
        events = SubscriptionEventCallbacks(use_default_callbacks=not may_be_latched)
        with_info: Any = receive  # rclpy passes the info to a callback of two arguments, which its types omit.
        subscription = self._node.create_subscription(kind, topic, with_info, qos, raw=raw, event_callbacks=events)
        self._subscriptions.append((subscription, keep))

    def add(self, handle: Callable[[], None], first: bool = False) -> None:
        """A call of a service or an action. rclpy does not tell when it was sent, so it counts as sent now."""
        self._waiting.append((0 if first else time.time_ns(), handle))
        self._handle_waiting()

    def release(self) -> None:
        self._held = False
        self._handle_waiting()

    def _handle_waiting(self) -> None:
        for _ in range(_MAX_PASSES):
            if not sum(self._take_all(*each) for each in self._subscriptions):
                break
        if self._held and len(self._waiting) <= BURST.depth and self._waiting_bytes <= _MAX_WAITING_BYTES:
            return
        waiting, self._waiting, self._waiting_bytes = self._waiting, [], 0
        for _, handle in sorted(waiting, key=lambda each: each[0]):
            handle()

    @staticmethod
    def _take_all(subscription: Subscription, keep: Callable[[Message, dict[str, Any]], None]) -> int:
        """Take what waits on one topic, as the executor would, and return how many messages that was."""
        with subscription.handle:
            for count in range(subscription.qos_profile.depth):
                if (taken := subscription.handle.take_message(subscription.msg_type, subscription.raw)) is None:
                    return count
                keep(*taken)
        return subscription.qos_profile.depth
