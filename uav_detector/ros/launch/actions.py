"""What the launch files share. This is the only module that imports `launch`."""

from __future__ import annotations

import asyncio
import os
import signal
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from launch import Action, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueCoroutine,
    OpaqueFunction,
    Shutdown,
)
from launch.events import IncludeLaunchDescription, matches_action
from launch.events.process import SignalProcess
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from rclpy.context import Context
from rclpy.utilities import get_rmw_implementation_identifier

from uav_detector.ros.launch import network
from uav_detector.ros.launch.planning import CANNOT_START, Argument, Plan, flight_environment
from uav_detector.ros.runner import parsing_arguments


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
    """Return the nodes, each of which respawns, and loads the DDS profiles itself."""
    for file in plan.parameter_files:  # so that a fault is named once, before anything starts
        context = Context()
        with parsing_arguments():
            context.init(["--ros-args", "--params-file", file], initialize_logging=False)
        context.shutdown()
    typed = {name: ParameterValue(v, value_type=type(v)) for name, v in plan.overrides.items()}
    return [
        Node(
            package="uav_detector",
            executable=name,
            namespace=namespace,
            parameters=[*plan.parameter_files, typed],
            remappings=list(plan.remappings.items()),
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


def recorder(command: Callable[[], list[str]]) -> list[Action]:
    """Return the recorder, and what replaces it if it is cut off from the nodes.

    Cyclone DDS takes two processes for neighbours only if they have an address in common, or one
    has none. So when the machine has changed all of its addresses, a new bag is begun.
    """
    first = {address for _, address in network.interfaces(os.environ)}
    recording = process(command())

    async def follow(context: Any) -> None:
        while not context.is_shutdown:
            now = {address for _, address in network.interfaces(os.environ)}
            if now and now.isdisjoint(first):
                matcher = matches_action(recording)
                await context.emit_event(
                    SignalProcess(signal_number=signal.SIGINT, process_matcher=matcher)
                )
                successor = LaunchDescription(recorder(command))
                await context.emit_event(IncludeLaunchDescription(successor))
                return
            with suppress(asyncio.CancelledError):  # the launch ends, and would take it for a fault
                await asyncio.sleep(network.POLL_INTERVAL)

    at_risk = first and "cyclone" in get_rmw_implementation_identifier()
    return [recording, OpaqueCoroutine(coroutine=follow)] if at_risk else [recording]
