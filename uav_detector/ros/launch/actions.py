"""What the launch files share. This is the only module that imports `launch`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from launch import Action, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from uav_detector.ros.launch.planning import CANNOT_START, Argument, Plan, flight_environment


def description(
    arguments: Iterable[Argument], start: Callable[[Mapping[str, str]], list[Action]]
) -> LaunchDescription:
    """Declare the arguments, then start what `start` makes of their values."""
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text, choices=choices)
        for name, default, text, choices in arguments
    ]
    begin = OpaqueFunction(function=lambda context: start(context.launch_configurations))
    return LaunchDescription([*declared, begin])


def nodes(plan: Plan, namespace: str) -> list[Action]:
    """Return the nodes, each of which respawns."""
    typed = {name: ParameterValue(v, value_type=type(v)) for name, v in plan.overrides.items()}
    return [
        Node(
            package="uav_detector",
            executable=name,
            namespace=namespace,
            parameters=[*plan.parameter_files, typed],
            remappings=list(plan.remappings.items()),
            additional_env=flight_environment(os.environ),
            output="screen",
            respawn=True,
            respawn_delay=1.0,
            on_exit=_unless_it_never_started(name),
        )
        for name in plan.nodes
    ]


def _unless_it_never_started(name: str) -> Callable[[Any, Any], Action | None]:
    """End the launch at a wrong setting; but in flight, keep trying."""
    statuses: list[int] = []

    def on_exit(event: Any, _: Any) -> Action | None:
        statuses.append(event.returncode)
        return Shutdown(reason=f"{name} cannot start") if statuses == [CANNOT_START] else None

    return on_exit


def process(command: list[str]) -> Action:
    """Return another program, whose end leaves the nodes running."""
    return ExecuteProcess(
        cmd=command, additional_env=flight_environment(os.environ), output="screen"
    )
