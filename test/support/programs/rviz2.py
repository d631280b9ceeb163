"""A stand-in for rviz2, which prints what the displays of its configuration would be sent."""

import sys
from pathlib import Path

import rclpy
import yaml

from uav_detector.messages.images import IMAGE
from uav_detector.ros.operator.markers import MARKER_ARRAY
from uav_detector.ros.types import TYPES


def show_markers(array):
    first = array.markers[0]
    print(f"deleting all: {first.action == first.DELETEALL and not first.ns}", flush=True)
    for marker in array.markers[1:]:
        print(f"marker in {marker.header.frame_id}: {marker.text}", flush=True)


def main():
    path = Path(sys.argv[sys.argv.index("--display-config") + 1])
    manager = yaml.safe_load(path.read_text())["Visualization Manager"]
    print(f"fixed frame {manager['Global Options']['Fixed Frame']}", flush=True)
    shown = {
        "rviz_default_plugins/Image": (IMAGE, lambda _: print("picture", flush=True)),
        "rviz_default_plugins/MarkerArray": (MARKER_ARRAY, show_markers),
    }
    rclpy.init()
    node = rclpy.create_node("rviz")
    for display in manager["Displays"]:
        if display["Class"] in shown:
            (kind, show), topic = shown[display["Class"]], display["Topic"]
            node.create_subscription(TYPES[kind], topic["Value"], show, topic["Depth"])
    rclpy.spin(node)
