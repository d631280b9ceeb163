"""The pipeline, for the commands that run it."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from uav_detector.cli.options import settings_options, topic_option, typed
from uav_detector.settings import GROUPS, PipelineSettings

if TYPE_CHECKING:
    from uav_detector.cli.options import Command
    from uav_detector.pipeline import Pipeline

_POSITION_INPUTS = ("camera_info", "pose", "gimbal", "fix")
_TELEMETRY = {
    "gimbal_pitch": "For DJI's files: degrees, -90 being straight down.",
    "gimbal_yaw": "For DJI's files: degrees clockwise from north.",
    "gimbal_follows": "For DJI's files: take the drone's heading for the gimbal's yaw.",
    "focal_length": "For DJI's files: millimetres, as on 35 mm film.",
    "take_off_altitude": "For DJI's files that give no height above take-off: metres.",
}


def open_pipeline(settings: PipelineSettings) -> Pipeline:
    """Load the pipeline that the command line describes."""
    from uav_detector import Pipeline

    return Pipeline.open(settings, typed(settings.ground))


def with_stages(**defaults: Any) -> Callable[[Command], Command]:
    """Add every stage's options; the command receives them as `stages`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def collect(**arguments: Any) -> Any:
            stages = PipelineSettings(**{name: arguments.pop(f"{name}_group") for name in GROUPS})
            return command(stages=stages, **arguments)

        decorated: Command = collect
        for name, group in reversed(GROUPS.items()):
            decorated = settings_options(f"{name}_group", group, **defaults)(decorated)
        return decorated

    return decorate


def with_topics(command: Command) -> Command:
    """Add `--topic`, and options for a source's position inputs, which arrive as `inputs`."""

    @wraps(command)
    def collect(**arguments: Any) -> Any:
        inputs = {f"{name}_topic": arguments.pop(f"{name}_topic") for name in _POSITION_INPUTS}
        inputs.update({name: arguments.pop(name) for name in _TELEMETRY})
        return command(inputs=inputs, **arguments)

    for name, description in reversed(_TELEMETRY.items()):
        kind: dict[str, Any] = {"is_flag": True} if name == "gimbal_follows" else {"type": float}
        click.option(f"--{name.replace('_', '-')}", help=description, **kind)(collect)
    for name in reversed(_POSITION_INPUTS):
        click.option(f"--{name.replace('_', '-')}-topic", help=f"A bag's {name} topic.")(collect)
    return topic_option(collect)
