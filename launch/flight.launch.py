"""Start the onboard nodes on a camera topic, and record the flight."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial

from launch import Action, LaunchDescription

from uav_detector.ros.launch import actions as launch_actions
from uav_detector.ros.launch import planning
from uav_detector.ros.launch.planning import SWITCH, Argument
from uav_detector.ros.settings import RecordingSettings

ARGUMENTS = (
    Argument("image_topic", "/camera/image_raw", "The camera: Image or CompressedImage."),
    *planning.PIPELINE_ARGUMENTS,
    Argument("bag_dir", RecordingSettings().bag_dir, "Each launch makes a new bag in this folder."),
    Argument("record", "true", "Record the flight.", SWITCH),
    Argument(
        "record_camera",
        "compressed",
        "compressed: each processed frame as JPEG. true: the topic as it is, up to 190 MB/s.",
        ["compressed", *SWITCH],
    ),
)


def _start(given: Mapping[str, str]) -> list[Action]:
    plan = planning.plan(given)
    plan.overrides["bag_dir"] = given["bag_dir"]
    actions = launch_actions.nodes(plan, given["namespace"])
    if given["record"] == "true":
        distro = os.environ.get("ROS_DISTRO", "")
        command = partial(planning.record_command, dict(given), plan.remappings, distro)
        actions += launch_actions.recorder(command)
    return actions


def generate_launch_description() -> LaunchDescription:
    """See the module's docstring."""
    return launch_actions.description(ARGUMENTS, _start)
