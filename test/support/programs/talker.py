"""A node that says the name that it is given, and prints each one that it hears."""

import sys

import rclpy
from rclpy.qos import QoSProfile

from uav_detector.messages.notes import NOTE
from uav_detector.ros.runner import run
from uav_detector.ros.stage_node import StageNode
from uav_detector.ros.types import TYPES


def _print(message):
    print(f"heard {message.data}")


def talker():
    name = sys.argv[1]
    node, qos = StageNode(name), QoSProfile(depth=10)
    names = node.publisher(NOTE, "names", qos)
    node.listen(NOTE, "names", _print, qos)
    node.every(0.2, lambda: names.publish(TYPES[NOTE](data=name)))
    return node


def listen():
    """Print the names as another's program would, which never starts again."""
    rclpy.init()
    node = rclpy.create_node("listener")
    node.create_subscription(TYPES[NOTE], "names", _print, 10)
    rclpy.spin(node)


if __name__ == "__main__":
    run(talker)
