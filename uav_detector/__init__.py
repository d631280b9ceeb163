"""Tiny-object detection with known and unknown sub-classes, for drones. See docs/python.md."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uav_detector.alerting.alert import Alert
    from uav_detector.alerting.sinks import AlertSink
    from uav_detector.core.detections import Detections
    from uav_detector.core.errors import BadFrameError, EngineError, UserError
    from uav_detector.core.frame import Frame
    from uav_detector.frame_result import FrameResult
    from uav_detector.io.sources import Source, open_source
    from uav_detector.pipeline import Pipeline

__version__ = "0.5.0"
__all__ = [
    "Alert", "AlertSink", "BadFrameError", "Detections", "EngineError", "Frame", "FrameResult",
    "Pipeline", "Source", "UserError", "open_source",
]  # fmt: skip

# Names are imported when they are first used, so that a command or a node loads only what it needs.
_MODULES = ("core.errors", "pipeline", "alerting.alert", "io.sources")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
