"""`crop_requests` and `crops`: how the classifier gets pixels from the detector."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from uav_detector.alerting.views import MOST_A_FRAME
from uav_detector.core.errors import BadFrameError
from uav_detector.recognition.patches import Patch

_FAULTS = (KeyError, TypeError, ValueError, AttributeError, OverflowError)


class Crop(NamedTuple):
    """An alert's object in one frame."""

    track: int
    sequence: int
    close_up: bytes
    patch: Patch

    def record(self) -> dict[str, Any]:
        """Return it as JSON holds it."""
        return {
            "track": self.track,
            "sequence": self.sequence,
            "close_up": b64encode(self.close_up).decode(),
            "patch": b64encode(self.patch.jpeg).decode(),
            "box": self.patch.box.tolist(),
        }

    @classmethod
    def read(cls, record: Mapping[str, Any]) -> Crop:
        """Read what `record` gave."""
        try:
            patch = Patch(
                b64decode(record["patch"]), np.array(record["box"], np.float32).reshape(4)
            )
            return cls(
                int(record["track"]), int(record["sequence"]), b64decode(record["close_up"]), patch
            )
        except _FAULTS as error:
            raise BadFrameError("it is no crop; check the topic's publisher") from error


class Request(NamedTuple):
    """Boxes by track, in one frame of one run of the detector."""

    run: int
    sequence: int
    boxes: dict[int, list[float]]

    @classmethod
    def read(cls, record: Mapping[str, Any]) -> Request:
        """Read what `_asdict` gave."""
        try:
            xywh = np.array(list(record["boxes"].values()), float).reshape(len(record["boxes"]), 4)
            if len(xywh) > MOST_A_FRAME or not (abs(xywh) < 1e6).all():
                raise ValueError("too many or too large")
            boxes = dict(zip(map(int, record["boxes"]), xywh.tolist()))
            return cls(int(record["run"]), int(record["sequence"]), boxes)
        except _FAULTS as error:
            raise BadFrameError("it is no crop request; check the topic's publisher") from error
