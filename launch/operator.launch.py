"""On the laptop: rviz2 or Foxglove's bridge, and the node that watches the link."""

from __future__ import annotations

import os
from collections.abc import Mapping

from launch import Action, LaunchDescription
from launch.actions import LogInfo, Shutdown
from launch_ros.actions import Node

from uav_detector.ros.launch import actions as launch_actions
from uav_detector.ros.launch import planning
from uav_detector.ros.launch.planning import Argument, Plan

ARGUMENTS = (
    planning.NAMESPACE_ARGUMENT,
    Argument("viewer", "rviz", "What shows the flight.", ["rviz", "foxglove"]),
)
# By default the bridge lets any host publish, call services and set parameters.
_WATCH_ONLY = {"address": "127.0.0.1", "port": 8765, "capabilities": ["connectionGraph"]}


def _rviz(namespace: str) -> list[Action]:
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=namespace,
        arguments=["--display-config", str(planning.rviz_configuration(namespace))],
        # It talks only to `operator_node`, whatever becomes of the laptop's address.
        additional_env=planning.driver_environment(os.environ),
        on_exit=Shutdown(reason="rviz2 was closed"),
    )
    return [rviz]


def _foxglove(namespace: str) -> list[Action]:
    bridge = Node(
        package="foxglove_bridge",
        executable="foxglove_bridge",
        parameters=[_WATCH_ONLY],
        additional_env=planning.flight_environment(os.environ),
        on_exit=Shutdown(reason="foxglove_bridge has ended"),
    )
    address, layout = (
        "ws://{address}:{port}".format(**_WATCH_ONLY),
        planning.foxglove_layout(namespace),
    )
    return [bridge, LogInfo(msg=f"In Foxglove, open {address} and import the layout {layout}")]


def _start(given: Mapping[str, str]) -> list[Action]:
    namespace, viewer = given["namespace"], _rviz if given["viewer"] == "rviz" else _foxglove
    return [
        *launch_actions.nodes(Plan(("operator_node",), [], {}, {}), namespace),
        *viewer(namespace),
    ]


def generate_launch_description() -> LaunchDescription:
    """See the module's docstring."""
    return launch_actions.description(ARGUMENTS, _start)
