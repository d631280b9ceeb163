"""The three stages in one process, as the offline commands run them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from uav_detector.perception.classifier import Classifier
from uav_detector.perception.detections import Detections
from uav_detector.perception.detector import Detector
from uav_detector.perception.nms import suppress
from uav_detector.perception.settings import NmsSettings


@dataclass(frozen=True)
class Pipeline:
    """What the three nodes do between them."""

    detector: Detector
    nms: NmsSettings
    classifier: Classifier

    def __call__(self, image: np.ndarray) -> Detections:
        """Return the labelled objects in a BGR frame."""
        return self.classifier(suppress(self.detector(image), self.nms))
