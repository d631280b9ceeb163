"""One flight on the nodes: PX4's topics in, over an elevation file and within a zone, to TAK."""

import os
import time

import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from support.flying import answer, frames_of, kill
from support.maps import HOME, rectangle, write_geotiff, write_zone
from support.px4 import Px4
from support.tak import Listener, degrees

from uav_detector.messages import px4, topics
from uav_detector.messages.common import stamp_of
from uav_detector.messages.detection_array import DETECTION_ARRAY
from uav_detector.messages.images import COMPRESSED_IMAGE
from uav_detector.messages.navigation import INPUTS
from uav_detector.ros.harness import STAGES, running_nodes
from uav_detector.ros.types import TYPES

AS_PX4 = QoSProfile(
    depth=1, reliability=ReliabilityPolicy.BEST_EFFORT, durability=DurabilityPolicy.TRANSIENT_LOCAL
)


def test_alerts_reach_tak_and_only_the_operator_takes_one_away(flight, tmp_path, monkeypatch):
    # CI builds docker/px4_msgs beside Jazzy. The tests' Humble has no headers to build it with.
    if not os.environ.get("CI") or os.environ.get("ROS_DISTRO") == "humble":
        pytest.importorskip("px4_msgs")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    parameters = {
        "alert_on": "vehicle",
        "long_side": 640,
        "mount_pitch": 60.0,
        "terrain": write_geotiff(tmp_path / "dem.tif", lambda x, y: 700 + x / 50),
        "include_zones": write_zone(tmp_path / "zone.json", rectangle(30, -200, 200, 200)),
    }
    autopilot = Px4(release=14)  # whose fix is shorter than the type that the node was built with
    with Listener() as atak, running_nodes(
        tmp_path / "nodes.log", {**parameters, "cot_url": atak.url}, (*STAGES, "px4_node")
    ) as nodes:
        nodes.connect(COMPRESSED_IMAGE)
        alerts, links = nodes.listen(DETECTION_ARRAY, topics.ALERTS), {}
        for name in ("pose", "fix"):  # the launch file remaps what this test relays
            sent = nodes.node.create_publisher(TYPES[px4.TYPES[name]], px4.TOPICS[name], AS_PX4)
            links[name] = (
                sent,
                nodes.listen(INPUTS[name], px4.CONVERTED[name]),
                nodes.talk(INPUTS[name], name),
            )
        calibration = nodes.talk(INPUTS["camera_info"], "camera_info")
        for frame in frames_of(flight)[:8]:
            calibration.publish(frame["camera_info"])
            for name, link in links.items():
                relay(nodes, autopilot.of(name, frame[name], 60), frame[name].header.stamp, *link)
            found = nodes.process(frame["compressed"])[0].detections
        places = np.array(
            [[getattr(d.results[0].pose.pose.position, a) for a in "xyz"] for d in found]
        )
        np.testing.assert_allclose(places[:, 2], places[:, 0] / 50, atol=0.01)
        assert places[:, 0].min() < 25

        gimbal = nodes.node.create_publisher(
            TYPES[px4.TYPES["gimbal"]], px4.TOPICS["gimbal"], AS_PX4
        )
        attitudes, began = nodes.listen(INPUTS["gimbal"], px4.CONVERTED["gimbal"]), time.time_ns()
        tilted = autopilot.serialised("gimbal", timestamp=7, q=np.float32([0.8, 0, -0.6, 0]))
        nodes.wait_for("an attitude", lambda: attitudes or gimbal.publish(tilted))
        assert (attitudes[0].quaternion.y, stamp_of(attitudes[0]) > began) == (
            pytest.approx(0.6),
            True,
        )

        nodes.wait_for("an alert", lambda: alerts)
        assert all(a.detections[0].results[0].pose.pose.position.x > 30 for a in alerts)
        track = alerts[0].detections[0].id
        marker = atak.until(lambda event: event.get("uid").endswith(f".{track}"))
        raised = alerts[0].detections[0].results[0].pose.pose.position
        np.testing.assert_allclose(HOME.place(*degrees(marker)), (raised.x, raised.y), atol=12)

        assert answer(nodes, f"false {track}", sign=False).startswith("refused")
        assert "cannot be set in flight" in answer(nodes, f"set cot_url {atak.url}")
        assert "t-x-d-d" not in {event.get("type") for event in atak.datagrams()}
        assert answer(nodes, f"false {track}") == f"closed track {track} as false"
        for respawned in (False, True):
            if respawned:
                kill(nodes, "classifier_node")
                atak.datagrams()
                nodes.start("classifier_node")
            removal = atak.until(lambda event: event.get("type") == "t-x-d-d")
            assert removal.find("detail/link").get("uid") == marker.get("uid")


def relay(nodes, data, stamp, autopilot, converted, classifier):
    def has_come():
        return converted and converted[-1].header.stamp == stamp

    nodes.wait_for("px4_node", lambda: has_come() or autopilot.publish(data))
    classifier.publish(converted[-1])
