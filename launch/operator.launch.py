"""On the laptop: rviz2, and the node that watches the link."""

from __future__ import annotations

import os
from collections.abc import Mapping

from launch import Action, LaunchDescription
from launch.actions import Shutdown
from launch_ros.actions import Node

from uav_detector.ros.launch import actions as launch_actions
from uav_detector.ros.launch import planning
from uav_detector.ros.launch.planning import Plan


def _start(given: Mapping[str, str]) -> list[Action]:
    namespace = given["namespace"]
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=namespace,
        arguments=["--display-config", str(planning.rviz_configuration(namespace))],
        # It talks only to `operator_node`, whatever becomes of the laptop's address.
        additional_env=planning.driver_environment(os.environ),
        on_exit=Shutdown(reason="rviz2 was closed"),
    )
    return [*launch_actions.nodes(Plan(("operator_node",), [], {}, {}), namespace), rviz]


def generate_launch_description() -> LaunchDescription:
    """See the module's docstring."""
    return launch_actions.description([planning.NAMESPACE_ARGUMENT], _start)
