"""The third stage: each object gets a label from the gallery, known or unknown."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from uav_detector.errors import UserError
from uav_detector.perception import boxes
from uav_detector.perception.calibration import SMALLEST_JUDGED
from uav_detector.perception.detections import Detections
from uav_detector.perception.gallery import Gallery
from uav_detector.perception.labels import UNKNOWN
from uav_detector.perception.matching import Matcher


class Classifier:
    """Holds no pictures. `head_classes` are the model's, for objects too small to judge."""

    def __init__(self, gallery: Gallery, head_classes: Sequence[str]) -> None:
        self._fingerprint, self._calibration = gallery.fingerprint, gallery.calibration
        self._matcher = Matcher(gallery.examples)
        self._head_classes = np.array(head_classes)

    def __call__(self, objects: Detections) -> Detections:
        """Return the objects with their labels, nearest sub-classes and novelty."""
        if objects.frame.fingerprint != self._fingerprint:
            raise UserError(
                "the detector runs another model than the classifier; give both the same"
            )
        matcher, limits = self._matcher, self._calibration
        match = matcher(objects.embeddings)
        nearest = matcher.labels[match.nearest]
        classes = matcher.classes[matcher.class_of_label[match.nearest]]
        labels = np.where(match.fine > limits.fine, np.char.add(classes, f"/{UNKNOWN}"), nearest)
        labels = np.where(match.rough > limits.rough, UNKNOWN, labels)
        small = boxes.sizes(objects.boxes) < SMALLEST_JUDGED
        labels = np.where(small, self._head_classes[objects.classes], labels)
        novelty = match.fine**4 / (match.fine**4 + limits.fine**4)
        return replace(objects, labels=labels, nearest=nearest, novelty=novelty)
