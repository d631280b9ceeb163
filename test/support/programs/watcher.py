"""Prints each alert, and the stamp of each frame's detections, that reach it."""

from rclpy.qos import QoSProfile

from uav_detector.messages import topics
from uav_detector.messages.common import stamp_of
from uav_detector.messages.detection_array import DETECTION_ARRAY
from uav_detector.ros.runner import run
from uav_detector.ros.stage_node import StageNode, kept


def describe_alert(message):
    return f"alert {message.detections[0].id} at {stamp_of(message)}"


def watcher():
    node = StageNode("watcher")
    for topic, describe, qos in (
        (topics.ALERTS, describe_alert, kept(1000)),
        (topics.DETECTIONS, lambda message: f"frame {stamp_of(message)}", QoSProfile(depth=100)),
    ):
        name = f"/{topics.NAMESPACE}/{topic}"
        node.listen(DETECTION_ARRAY, name, lambda message, d=describe: print(d(message)), qos)
    return node


if __name__ == "__main__":
    run(watcher)
