"""What comes of one frame."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uav_detector.alerting.alert import Alert
from uav_detector.core.detections import Detections
from uav_detector.geolocation.camera_pose import CameraPose
from uav_detector.recognition.embedders import CropRequest


class FrameResult(NamedTuple):
    """What a `Pipeline` returns.

    Attributes:
        detections: Every object in the frame.
        alerts: Those that this frame raises. An object alerts once.
        camera_pose: Where the camera was, if that is known.
        alerted: For each object, the number of the alert that it has had, or 0.
        request: The crops that its tracks ask the embedder for.

    Example:
        >>> len(result.alerts) == int(result.detections.alerts.sum())
        True

    """

    detections: Detections
    alerts: list[Alert]
    camera_pose: CameraPose | None = None
    alerted: np.ndarray = np.empty(0, np.int64)
    request: CropRequest | None = None
