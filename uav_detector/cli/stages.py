"""The pipeline, for the commands that run it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from functools import wraps
from typing import TYPE_CHECKING, Any

from uav_detector.cli.options import settings_options
from uav_detector.perception.settings import (
    ClassifierSettings,
    DetectorSettings,
    ModelSettings,
    NmsSettings,
)

if TYPE_CHECKING:
    from uav_detector.cli.options import Command


def with_pipeline(**defaults: Any) -> Callable[[Command], Command]:
    """Add every stage's options; the command receives the loaded stages as `pipeline`."""

    def decorate(command: Command) -> Command:
        @settings_options("model", ModelSettings)
        @settings_options("classifier", ClassifierSettings)
        @settings_options("detector", DetectorSettings, **defaults)
        @settings_options("suppression", NmsSettings)
        @wraps(command)
        def load(
            model: ModelSettings,
            classifier: ClassifierSettings,
            detector: DetectorSettings,
            suppression: NmsSettings,
            **arguments: Any,
        ) -> Any:
            from uav_detector.engines.choice import open_engine
            from uav_detector.engines.loading import load_classifier
            from uav_detector.perception.detector import Detector
            from uav_detector.perception.pipeline import Pipeline

            labeller = load_classifier(classifier, model)
            with closing(open_engine(model)) as engine:
                pipeline = Pipeline(Detector(engine, detector), suppression, labeller)
                return command(pipeline=pipeline, **arguments)

        return load

    return decorate
