"""Every stage's settings together."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import Any

from uav_detector.alerting.cot.settings import CotSettings
from uav_detector.alerting.settings import AlertSettings
from uav_detector.core.errors import UserError
from uav_detector.core.settings import Settings
from uav_detector.detection.settings import DetectorSettings, NmsSettings
from uav_detector.engines.settings import ModelSettings
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.recognition.settings import ClassifierSettings
from uav_detector.tracking.settings import TrackingSettings


@dataclass(frozen=True)
class PipelineSettings:
    """The commands' options, the nodes' parameters and `Pipeline.load`'s arguments."""

    model: ModelSettings = field(default_factory=ModelSettings)
    classifier: ClassifierSettings = field(default_factory=ClassifierSettings)
    detector: DetectorSettings = field(default_factory=DetectorSettings)
    nms: NmsSettings = field(default_factory=NmsSettings)
    tracking: TrackingSettings = field(default_factory=TrackingSettings)
    alerts: AlertSettings = field(default_factory=AlertSettings)
    ground: GroundSettings = field(default_factory=GroundSettings)
    cot: CotSettings = field(default_factory=CotSettings)

    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> PipelineSettings:
        """Sort parameters into their groups, and check them."""
        left = {k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in parameters.items()}
        groups: dict[str, Any] = {
            name: group(**{f.name: left.pop(f.name) for f in fields(group) if f.name in left})
            for name, group in GROUPS.items()
        }
        for name in left:
            known = [declared.name for group in GROUPS.values() for declared in fields(group)]
            hint = ", ".join(get_close_matches(name, known, 1) or known)
            raise UserError(f"{name} is no parameter; try {hint}")
        return cls(**groups)


GROUPS: dict[str, type[Settings]] = {
    name: type(one) for name, one in vars(PipelineSettings()).items()
}
