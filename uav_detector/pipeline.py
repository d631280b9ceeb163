"""The three stages in one process, as the offline commands run them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from uav_detector.alerting.settings import WatchSettings
from uav_detector.alerting.watch import Scene, Watch
from uav_detector.core.detections import Detections
from uav_detector.detection.detector import Detector
from uav_detector.detection.nms import suppress
from uav_detector.detection.settings import NmsSettings
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.recognition.classifier import Classifier


@dataclass(frozen=True)
class Pipeline:
    """What the three nodes do between them."""

    detector: Detector
    nms: NmsSettings
    watch: Watch

    @classmethod
    def with_defaults(cls, detector: Detector, classifier: Classifier) -> Pipeline:
        """Join two stages with every other setting at its default."""
        return cls(detector, NmsSettings(), Watch(classifier, WatchSettings(), GroundSettings()))

    def find(self, image: np.ndarray, moving: bool) -> Detections:
        """Return a BGR frame's objects, not yet labelled."""
        candidates = self.detector(image, moving)
        with self.detector.stopwatch("nms"):
            return suppress(candidates, self.nms)

    def __call__(self, image: np.ndarray, stamp: int | None = None) -> Scene:
        """Take the next frame of footage or, without a stamp, a still."""
        with self.detector.stopwatch("total"):
            objects = self.find(image, stamp is not None)
            with self.detector.stopwatch("labels_and_tracks"):
                if stamp is None:
                    return Scene(self.watch.classifier(objects), [])
                return self.watch(objects, stamp)
