"""Listening to a camera for a moment, as `detector_node` would."""

from __future__ import annotations

import os
import time
from typing import Any, NamedTuple

import rclpy
from rclpy.executors import SingleThreadedExecutor

from uav_detector.messages import topics
from uav_detector.messages.images import COMPRESSED_IMAGE, IMAGE
from uav_detector.ros.camera import CameraInput
from uav_detector.ros.launch.planning import flight_environment
from uav_detector.ros.types import TYPES

_DISCOVERY, _LISTENING = 5.0, 2.0  # seconds until the first frame, and after it


class Heard(NamedTuple):
    """What came."""

    last: Any  # the message, or None
    rate: float
    cameras: list[str]  # every topic that carries pictures


def middleware() -> str:
    """Return the name of the DDS in use, once the messages that the nodes need have been found."""
    TYPES["vision_msgs/msg/Point2D"]
    return str(rclpy.utilities.get_rmw_implementation_identifier())


def listen(topic: str) -> Heard:
    """Subscribe with the DDS profile that the launch would give."""
    os.environ.update(flight_environment(os.environ))
    context, times, held = rclpy.Context(), [], [None]
    context.init(args=[])

    def receive(message: Any) -> None:
        times.append(time.monotonic())
        held[0] = message

    try:
        remapping = ["--ros-args", "-r", f"{topics.IMAGE}:={topic}"]
        node = rclpy.create_node("uav_detector_doctor", context=context, cli_args=remapping)
        node.get_logger().set_level(rclpy.logging.LoggingSeverity.ERROR)
        camera, executor = CameraInput(node, receive), SingleThreadedExecutor(context=context)
        executor.add_node(node)
        patience = time.monotonic() + _DISCOVERY
        while time.monotonic() < (times[0] + _LISTENING if times else patience):
            camera.look()
            executor.spin_once(0.1)
        offered = node.get_topic_names_and_types()
        node.destroy_node()
    finally:
        context.shutdown()
    cameras = [name for name, kinds in offered if {IMAGE, COMPRESSED_IMAGE}.intersection(kinds)]
    return Heard(held[0], (len(times) - 1) / _LISTENING, cameras)
