"""The decisions that a launch makes, kept out of the launch file so that they can be tested."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from datetime import datetime, timezone
from pathlib import Path

from uav_detector.errors import UserError
from uav_detector.shipped import shipped_file

NAMESPACE = "uav_detector"
DETECTIONS_TOPIC = f"/{NAMESPACE}/detections"
NODES = ("detector_node", "postprocess_node", "classifier_node")
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


def parameter_files(own: str) -> list[str]:
    """Return the shipped parameter file and the user's own, which need hold only what differs."""
    files = [shipped_file("config/parameters.yaml")]
    if own:
        files.append(Path(own).expanduser())
        if not files[-1].is_file():
            raise UserError(f"{own}: no such parameter file; check params_file")
    return [str(file) for file in files]


def flight_environment(current: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that load our DDS profiles, unless the user has set their own."""
    added = {}
    if not any(current.get(name) for name in _PROFILE_VARIABLES):
        added[_PROFILE_VARIABLES[0]] = str(shipped_file("config/fastdds_flight.xml"))
    if not current.get("CYCLONEDDS_URI"):
        added["CYCLONEDDS_URI"] = f"file://{shipped_file('config/cyclonedds_flight.xml')}"
    return added


def local_environment() -> dict[str, str]:
    """Return the variables that keep ROS traffic in this machine's shared memory."""
    return {
        **dict.fromkeys(_PROFILE_VARIABLES, str(shipped_file("config/fastdds_local.xml"))),
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        # Each of these would otherwise add network transports to the profile's.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "ROS_LOCALHOST_ONLY": "",
        "ROS_DISCOVERY_SERVER": "",
        "ROS_STATIC_PEERS": "",
    }


def record_command(folder: str, namespace: str, camera_topic: str | None) -> list[str]:
    """Return the `ros2 bag record` call for a new bag in `folder`."""
    # A drone without a clock battery boots into the same time again.
    name = f"flight_{datetime.now(timezone.utc):%Y%m%d_%H%M%S}_{uuid.uuid4().hex[:6]}"
    topics = [_resolve("detections", namespace), "/rosout"]
    if camera_topic:
        topics.append(_resolve(camera_topic, namespace))
    # Topics are positional because Humble has no `--topics`.
    return ["ros2", "bag", "record", "--output", str(Path(folder).expanduser() / name), *topics]


def _resolve(topic: str, namespace: str) -> str:
    if topic.startswith("/"):
        return topic
    return "/" + "/".join(filter(None, (namespace.strip("/"), topic)))
