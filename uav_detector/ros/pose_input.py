"""The pose subscription, which adapts to its publisher."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.qos import QoSProfile

from uav_detector.messages.navigation import POSES
from uav_detector.ros.stage_node import StageNode

_LOOK_INTERVAL = 0.25  # seconds


class PoseInput:
    """Takes `PoseStamped` or `Odometry`, as the topic offers it."""

    def __init__(self, node: StageNode, on_pose: Callable[[Any], None], qos: QoSProfile) -> None:
        self._node, self._on_pose, self._qos = node, on_pose, qos
        self._topic, self._msgtype = node.resolve_topic_name("pose"), POSES[0]
        self._subscription = node.listen(self._msgtype, "pose", on_pose, qos)
        node.every(_LOOK_INTERVAL, self._look)

    def _look(self) -> None:
        node = self._node
        offered = {p.topic_type for p in node.get_publishers_info_by_topic(self._topic)}
        if self._subscription is None:
            self._subscription = node.listen(self._msgtype, "pose", self._on_pose, self._qos)
            node.get_logger().info(f"Reading {self._msgtype} from {self._topic}")
        elif self._msgtype not in offered and (others := offered.intersection(POSES)):
            # The next look subscribes: DDS refuses a new type while the old reader lives.
            node.destroy_subscription(self._subscription)
            self._subscription, self._msgtype = None, others.pop()
