"""The third stage: each object gets a label from the gallery, known or unknown."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from uav_detector.errors import BadFrameError, UserError
from uav_detector.perception import boxes
from uav_detector.perception.calibration import SIZE_BANDS, SMALLEST_JUDGED
from uav_detector.perception.detections import Detections
from uav_detector.perception.engine import ModelInfo
from uav_detector.perception.gallery import Gallery
from uav_detector.perception.grouping import UnknownGroups
from uav_detector.perception.labels import UNKNOWN
from uav_detector.perception.matching import Matcher
from uav_detector.perception.stature import statures

# To a gallery of whole objects, half a car looks strange, so its threshold is this much higher.
_EDGE_ALLOWANCE = 2.0
_EDGE_SHARE = 0.02  # a gallery with this share of cut examples needs no allowance


class Classifier:
    """Keeps the gallery's prototypes and thresholds, and the groups of unknowns seen so far."""

    def __init__(self, gallery: Gallery, info: ModelInfo) -> None:
        self._fingerprint, self._head_classes = gallery.fingerprint, np.array(info.classes)
        self._matcher = Matcher(gallery.examples, info)
        classes = self._matcher.classes.tolist()
        self._distance = gallery.calibration.distance
        self._thresholds = np.array([gallery.calibration.strangeness[name] for name in classes])
        self._groups = {
            name: UnknownGroups(gallery.examples.embeddings.shape[1]) for name in classes
        }
        self._allowance = _EDGE_ALLOWANCE * (gallery.examples.at_edge.mean() < _EDGE_SHARE)
        self.labels: list[str] = self._matcher.labels.tolist()

    def __call__(self, objects: Detections) -> Detections:
        """Return the objects with their labels, nearest sub-classes and novelty."""
        if objects.frame.fingerprint != self._fingerprint:
            raise UserError(
                "the detector runs another model than the classifier; give both the same"
            )
        if not (np.abs((objects.embeddings**2).sum(axis=1) - 1) < 0.05).all():
            raise BadFrameError("an embedding is zero or NaN; check the engine")
        match = self._matcher(objects.embeddings, partial(statures, objects), objects.classes)
        sizes = boxes.seen_sizes(objects.boxes, objects.frame.scale)
        excess = match.strangeness - self._thresholds[match.classes, np.digitize(sizes, SIZE_BANDS)]
        excess -= self._allowance * boxes.at_edge(objects.boxes, objects.frame.size_wh)
        nearest, heads = self._matcher.labels[match.nearest], self._head_classes[objects.classes]
        judged = sizes >= SMALLEST_JUDGED
        labels = np.where(judged, nearest, heads).tolist()

        # Far from every known class, an object keeps the head's, if the gallery has that one.
        classes = np.where(
            match.distances <= self._distance, self._matcher.classes[match.classes], heads
        )
        for row in np.flatnonzero(judged & (excess > 0)):
            labels[row] = self._unknown_label(str(classes[row]), objects.embeddings[row])
        # One half at the threshold, and slow to saturate, so that novelty still ranks far from it.
        novelty = 0.5 + 0.5 * excess / np.hypot(excess, 1)
        return replace(objects, labels=np.array(labels, str), nearest=nearest, novelty=novelty)

    def _unknown_label(self, name: str, embedding: np.ndarray) -> str:
        if name not in self._groups:
            return UNKNOWN
        number = self._groups[name](embedding)
        return f"{name}/{UNKNOWN}" if number is None else f"{name}/{UNKNOWN}-{number}"
