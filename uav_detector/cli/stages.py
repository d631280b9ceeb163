"""The pipeline, for the commands that run it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any

import click

from uav_detector.alerting.settings import WatchSettings
from uav_detector.cli.options import settings_options, topic_option, typed
from uav_detector.detection.settings import DetectorSettings, NmsSettings
from uav_detector.engines.settings import ModelSettings
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.recognition.settings import ClassifierSettings

if TYPE_CHECKING:
    from uav_detector.cli.options import Command
    from uav_detector.pipeline import Pipeline

_POSITION_INPUTS = ("camera_info", "pose", "gimbal", "fix")


@dataclass(frozen=True)
class Stages:
    """Every stage's settings."""

    model: ModelSettings
    classifier: ClassifierSettings
    detector: DetectorSettings
    suppression: NmsSettings
    watch: WatchSettings
    ground: GroundSettings

    @cached_property
    def running(self) -> ModelSettings:
        """The model that runs, which the gallery may decide."""
        from uav_detector.recognition.loading import model_for

        return model_for(self.classifier, self.model)

    @contextmanager
    def load(self, flown: Mapping[str, Any] | None = None) -> Iterator[Pipeline]:
        """Yield the stages. The parameters that a bag was `flown` with say how its camera sat."""
        from uav_detector.alerting.watch import Watch
        from uav_detector.detection.detector import Detector
        from uav_detector.engines.choice import open_engine
        from uav_detector.pipeline import Pipeline
        from uav_detector.recognition.loading import load_classifier

        mounting = {k: v for k, v in (flown or {}).items() if k in vars(self.ground)}
        ground = GroundSettings(**{**mounting, **typed(self.ground)})
        watch = Watch(load_classifier(self.classifier, self.running), self.watch, ground)
        with closing(open_engine(self.running)) as engine:
            yield Pipeline(Detector(engine, self.detector), self.suppression, watch)


def with_stages(**defaults: Any) -> Callable[[Command], Command]:
    """Add every stage's options; the command receives them as `stages`."""

    def decorate(command: Command) -> Command:
        @settings_options("model", ModelSettings)
        @settings_options("classifier", ClassifierSettings)
        @settings_options("detector", DetectorSettings, **defaults)
        @settings_options("suppression", NmsSettings)
        @settings_options("watch", WatchSettings)
        @settings_options("ground", GroundSettings)
        @wraps(command)
        def collect(**arguments: Any) -> Any:
            stages = Stages(*(arguments.pop(field.name) for field in fields(Stages)))
            return command(stages=stages, **arguments)

        return collect

    return decorate


def with_topics(command: Command) -> Command:
    """Add `--topic`, and options for a bag's position inputs, which arrive as `inputs`."""

    @wraps(command)
    def collect(**arguments: Any) -> Any:
        inputs = {name: arguments.pop(f"{name}_topic") for name in _POSITION_INPUTS}
        return command(inputs=inputs, **arguments)

    for name in reversed(_POSITION_INPUTS):
        click.option(f"--{name.replace('_', '-')}-topic", help=f"A bag's {name} topic.")(collect)
    return topic_option(collect)
