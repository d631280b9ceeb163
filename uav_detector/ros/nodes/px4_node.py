"""`px4_node`: PX4's own topics in; `px4/pose`, `px4/fix` and `px4/gimbal` out, by REP 103."""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial
from importlib.util import find_spec
from typing import Any

from rclpy.qos import qos_profile_sensor_data

from uav_detector.core.errors import UserError
from uav_detector.messages import px4
from uav_detector.messages.navigation import INPUTS
from uav_detector.ros.runner import run
from uav_detector.ros.stage_node import RESULT_QOS, StageNode
from uav_detector.ros.types import TYPES


class Px4Node(StageNode):
    """PX4 publishes best-effort, so a reliable subscription would hear nothing."""

    def __init__(self) -> None:
        super().__init__("px4_node")
        if not find_spec("px4_msgs"):
            raise UserError("px4_msgs is not installed; build PX4's own, or our docker/px4_msgs")
        for name, topic in px4.TOPICS.items():
            publisher = self.publisher(INPUTS[name], px4.CONVERTED[name], RESULT_QOS)
            convert = self.skipping_bad_frames(partial(self._convert, name, publisher))
            self.create_subscription(
                TYPES[px4.TYPES[name]], topic, convert, qos_profile_sensor_data, raw=True
            )

    def _convert(self, name: str, publisher: Any, data: bytes) -> None:
        message = px4.from_px4(TYPES, px4.TYPES[name], data)
        if name == "gimbal":  # its stamp may count from the gimbal's own boot
            message.header.stamp = self.get_clock().now().to_msg()
        with self.meter.timing() if name == "pose" else nullcontext():
            publisher.publish(message)

    def silence(self) -> str:
        """See `StageNode.silence`."""
        topic = self.resolve_topic_name(px4.TOPICS["pose"])
        return f"no pose on {topic}; check the uXRCE-DDS agent and px4_namespace"


def main() -> None:
    """Run the node."""
    run(Px4Node)


if __name__ == "__main__":
    main()
