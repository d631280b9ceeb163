"""The operator's end of the `answer` topic."""

from __future__ import annotations

import os
import re
import time
import uuid
from collections import deque
from collections.abc import Collection
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from uav_detector.core.errors import UserError
from uav_detector.messages import topics
from uav_detector.messages.notes import NOTE
from uav_detector.messages.signing import read_key, signed
from uav_detector.ros.launch.planning import flight_environment
from uav_detector.ros.stage_node import RESULT_QOS, kept
from uav_detector.ros.types import TYPES

_CHALLENGE = re.compile('"challenge":"([0-9a-f]{16})"')
_CHALLENGES = 64  # that a command carries: several starts of each node
_PATIENCE, _SETTLING = 15.0, 1.0  # seconds for the drone to be found; and for its other nodes


class Sender:
    """Signs commands for the nodes that it has heard from."""

    def __init__(self, node: Node) -> None:
        self.challenges: deque[str] = deque(maxlen=_CHALLENGES)
        self.publisher = node.create_publisher(TYPES[NOTE], topics.ANSWER, RESULT_QOS)
        node.create_subscription(TYPES[NOTE], topics.CONFIGURATION, self._hear, kept(10))

    def _hear(self, message: Any) -> None:
        if (found := _CHALLENGE.search(message.data)) and found[1] not in self.challenges:
            self.challenges.append(found[1])

    def __call__(self, command: str, but_for: Collection[str] = ()) -> None:
        """Send a command, signed for all challenges but those given."""
        challenges = [one for one in self.challenges if one not in but_for]
        self.publisher.publish(TYPES[NOTE](data=signed(command, challenges)))


def send_once(command: str, namespace: str) -> str:
    """Send a command from a node of its own, and return the reply."""
    read_key()
    os.environ.update(flight_environment(os.environ))
    context = rclpy.Context()
    replies: list[Any] = []
    context.init(args=[])
    try:
        node = rclpy.create_node(
            f"send_{uuid.uuid4().hex[:8]}", namespace=namespace, context=context
        )
        send, executor = Sender(node), SingleThreadedExecutor(context=context)
        node.create_subscription(TYPES[NOTE], topics.REPLIES, replies.append, RESULT_QOS)
        executor.add_node(node)
        deadline, heard, since = time.monotonic() + _PATIENCE, (0, 0), 0.0
        asked: set[str] = set()
        while not (asked and replies):
            executor.spin_once(0.05)
            now, state = (
                time.monotonic(),
                (len(send.challenges), send.publisher.get_subscription_count()),
            )
            if state != heard:
                heard, since = state, now
            # The node that takes the command may be found late. None is asked twice.
            if all(heard) and set(send.challenges) - asked and now - since > _SETTLING:
                if not asked:
                    replies.clear()
                send(command, asked)
                asked, deadline = set(send.challenges), now + _PATIENCE
            if now > deadline:
                raise UserError(
                    f"no reply from {node.get_namespace()}; check the link and --namespace"
                )
        node.destroy_node()
    finally:
        context.shutdown()
    return str(replies[0].data)
