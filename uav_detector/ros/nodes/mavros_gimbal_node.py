"""`mavros_gimbal_node`: MAVROS's gimbal status in, `gimbal` out, by REP 103."""

from __future__ import annotations

from typing import Any

from rclpy.qos import qos_profile_sensor_data

from uav_detector.messages.common import pose
from uav_detector.messages.navigation import INPUTS, from_mavlink_gimbal
from uav_detector.ros.runner import run
from uav_detector.ros.stage_node import RESULT_QOS, StageNode
from uav_detector.ros.types import TYPES

_STATUS = "mavros_msgs/msg/GimbalDeviceAttitudeStatus"


class MavrosGimbalNode(StageNode):
    """Turns each status, in yaw lock or in follow, into an attitude with its frame."""

    def __init__(self) -> None:
        super().__init__("mavros_gimbal_node")
        self._gimbal = self.publisher(INPUTS["gimbal"], "gimbal", RESULT_QOS)
        self.listen(_STATUS, "gimbal_status", self._convert, qos_profile_sensor_data)

    def _convert(self, status: Any) -> None:
        if converted := from_mavlink_gimbal(status.q, status.flags):
            with self.meter.timing():
                status.header.frame_id, xyzw = converted
                # MAVROS adds the autopilot's boot time to the time since the gimbal's own boot.
                status.header.stamp = self.get_clock().now().to_msg()
                attitude = pose(TYPES, xyzw=xyzw).orientation
                self._gimbal.publish(
                    TYPES[INPUTS["gimbal"]](header=status.header, quaternion=attitude)
                )


def main() -> None:
    """Run the node."""
    run(MavrosGimbalNode)


if __name__ == "__main__":
    main()
