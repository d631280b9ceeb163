import os
import time

import pytest
from rclpy.qos import qos_profile_sensor_data

from uav_detector.messages.common import header, stamp_of
from uav_detector.messages.navigation import INPUTS
from uav_detector.ros.harness import running_nodes
from uav_detector.ros.types import TYPES


def test_an_attitude_is_stamped_as_it_comes_and_not_by_the_gimbals_boot(tmp_path):
    # CI builds docker/mavros_msgs beside Jazzy. The tests' Humble has no headers to build it with.
    if not os.environ.get("CI") or os.environ.get("ROS_DISTRO") == "humble":
        pytest.importorskip("mavros_msgs")
    kind = TYPES["mavros_msgs/msg/GimbalDeviceAttitudeStatus"]
    status, began = kind(header=header(TYPES, 7 * 10**9, "gimbal")), time.time_ns()
    status.q.y, status.q.w = -0.6, 0.8  # tilted down, in MAVLink's axes
    with running_nodes(tmp_path / "nodes.log", {}, ["mavros_gimbal_node"]) as nodes:
        attitudes = nodes.listen(INPUTS["gimbal"], "gimbal")
        mavros = nodes.node.create_publisher(kind, "gimbal_status", qos_profile_sensor_data)
        nodes.wait_for("an attitude", lambda: mavros.publish(status) or attitudes)
    assert (attitudes[0].quaternion.y, attitudes[0].quaternion.w) == (0.6, 0.8)
    assert began < stamp_of(attitudes[0]) < time.time_ns()
