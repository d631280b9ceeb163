"""`python -m support.talker NAME`: a node that says its name, and prints each one that it hears."""

import sys

from rclpy.qos import QoSProfile

from uav_detector.messages.notes import NOTE
from uav_detector.ros.runner import run
from uav_detector.ros.stage_node import StageNode
from uav_detector.ros.types import TYPES


def talker():
    name = sys.argv[1]
    node, qos = StageNode(name), QoSProfile(depth=10)
    names = node.publisher(NOTE, "names", qos)
    node.listen(NOTE, "names", lambda message: print(f"heard {message.data}"), qos)
    node.every(0.2, lambda: names.publish(TYPES[NOTE](data=name)))
    return node


if __name__ == "__main__":
    run(talker)
