"""Publishing recorded messages at the pace that they came, with `/clock`."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping

import rclpy
from rclpy.duration import Duration
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time

from uav_detector.core.clock import SECOND
from uav_detector.messages.navigation import INPUTS
from uav_detector.ros.stage_node import kept
from uav_detector.ros.types import TYPES

_CLOCK = "rosgraph_msgs/msg/Clock"
_TICK = 0.01  # seconds between the clock's messages
_LONGEST_GAP = 5 * SECOND  # any more is a clock that was set in flight, or nothing to watch
_DEPTH = 10
_PATIENCE = 5.0  # seconds for the last messages to be taken


def publish(
    types: Mapping[str, str], records: Iterable[tuple[str, int, bytes]], rate: float
) -> None:
    """Publish each record, a topic, a time and CDR, once every topic of `types` has a listener."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("uav_detector_player")
    try:
        clock = node.create_publisher(TYPES[_CLOCK], "/clock", 1)
        # A calibration may have been sent only once.
        qos = {INPUTS["camera_info"]: kept(1)}
        publishers = {
            topic: node.create_publisher(
                TYPES[msgtype], topic, qos.get(msgtype, QoSProfile(depth=_DEPTH))
            )
            for topic, msgtype in types.items()
        }
        while not all(publisher.get_subscription_count() for publisher in publishers.values()):
            time.sleep(_TICK)
        due, previous = time.monotonic(), None
        for topic, recorded, data in records:
            gap = min(max(recorded - (recorded if previous is None else previous), 0), _LONGEST_GAP)
            due, previous = due + gap / SECOND / rate, recorded
            while True:
                early = max(due - time.monotonic(), 0)
                now = Time(nanoseconds=max(recorded - round(early * rate * SECOND), 0))
                clock.publish(TYPES[_CLOCK](clock=now.to_msg()))
                if not early:
                    break
                time.sleep(min(early, _TICK))
            publishers[topic].publish(data)
        for publisher in publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=_PATIENCE))
    finally:
        node.destroy_node()
        rclpy.shutdown()
