"""Play a bag's camera and position inputs through the live nodes, on simulated time."""

from __future__ import annotations

from collections.abc import Mapping

from launch import Action, LaunchDescription
from launch.actions import TimerAction

from uav_detector.cli.play import open_bag
from uav_detector.ros.launch import actions as launch_actions
from uav_detector.ros.launch import planning
from uav_detector.ros.launch.planning import SWITCH, Argument

ARGUMENTS = (
    Argument("bag", "", "The bag's folder."),
    Argument("image_topic", "", "Its camera, where it has several."),
    *planning.PIPELINE_ARGUMENTS,
    Argument("rate", "1.0", "How fast to play."),
    Argument("loop", "false", "Start again at the end.", SWITCH),
    Argument("delay", "5.0", "Seconds for the nodes to start in."),
)


def _start(given: Mapping[str, str]) -> list[Action]:
    plan, command = planning.replay(given, open_bag(given["bag"]).types)
    player = TimerAction(period=float(given["delay"]), actions=[launch_actions.process(command)])
    return [*launch_actions.nodes(plan, given["namespace"]), player]


def generate_launch_description() -> LaunchDescription:
    """See the module's docstring."""
    return launch_actions.description(ARGUMENTS, _start)
