"""The camera subscription, which adapts to its publisher."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from uav_detector.messages import topics
from uav_detector.messages.images import COMPRESSED_IMAGE, IMAGE
from uav_detector.ros.health import SILENCE
from uav_detector.ros.stage_node import LOG_INTERVAL
from uav_detector.ros.types import TYPES


class CameraInput:
    """Takes `Image` or `CompressedImage`, reliable or best-effort, as the topic offers it."""

    def __init__(self, node: Node, on_frame: Callable[[Any], None]) -> None:
        self._node, self._on_frame = node, on_frame
        self._topic = node.resolve_topic_name(topics.IMAGE)
        self._subscription: Any = None
        self._offer: tuple[str, ReliabilityPolicy] | None = None
        self._last_frame, self.fault = time.monotonic(), ""

    def look(self) -> None:
        """Follow the topic's publishers, and report silence. Call this a few times a second."""
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        cameras = [p for p in publishers if p.topic_type in (IMAGE, COMPRESSED_IMAGE)]
        if cameras:
            # Reliable where on offer: a large frame is lost whole with any one of its fragments.
            reliable = all(p.qos_profile.reliability == ReliabilityPolicy.RELIABLE for p in cameras)
            policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
            self._subscribe(max(p.topic_type for p in cameras), policy)
        silence = time.monotonic() - self._last_frame
        self.fault = ""
        if silence > SILENCE:
            cause = "its publisher is silent" if cameras else "no camera publishes there"
            self.fault = f"No frame on {self._topic} for {silence:.0f} s: {cause}"
            self._node.get_logger().warning(self.fault, throttle_duration_sec=LOG_INTERVAL)

    def _subscribe(self, msgtype: str, policy: ReliabilityPolicy) -> None:
        # A best-effort reader hears any publisher, and replacing it would lose frames.
        if self._offer in ((msgtype, policy), (msgtype, ReliabilityPolicy.BEST_EFFORT)):
            return
        if self._subscription is not None:
            # The next look subscribes: DDS refuses a new type while the old reader lives.
            self._node.destroy_subscription(self._subscription)
            self._subscription = self._offer = None
            return
        self._subscription = self._node.create_subscription(
            TYPES[msgtype], topics.IMAGE, self._receive, QoSProfile(depth=1, reliability=policy)
        )
        self._offer = (msgtype, policy)
        self._node.get_logger().info(f"Reading {msgtype} from {self._topic}")

    def _receive(self, message: Any) -> None:
        self._last_frame = time.monotonic()
        self._on_frame(message)
