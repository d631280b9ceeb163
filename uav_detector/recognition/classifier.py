"""Each object gets a label from the gallery, known or unknown."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from uav_detector.core import boxes
from uav_detector.core.detections import Detections
from uav_detector.core.errors import BadFrameError, UserError
from uav_detector.core.labels import UNKNOWN
from uav_detector.detection.engine import ModelInfo
from uav_detector.recognition.calibration import SIZE_BANDS, SMALLEST_CLASSIFIED
from uav_detector.recognition.gallery import Gallery
from uav_detector.recognition.matching import Matcher
from uav_detector.recognition.relative_size import relative_sizes

# To a gallery of whole objects, half a car looks novel, so its threshold is this much higher.
_EDGE_ALLOWANCE = 2.0
_EDGE_SHARE = 0.02  # a gallery with this share of cut examples needs no allowance


class Classification(NamedTuple):
    """Parallel arrays over the objects."""

    legible: np.ndarray  # whether it is large enough to tell
    margins: np.ndarray  # the novelty logit, less its threshold
    nearest: np.ndarray  # the closest `class/sub-class`
    classes: np.ndarray  # its class, should it be unclassified or unknown


class Classifier:
    """Keeps the gallery's prototypes and thresholds."""

    def __init__(self, gallery: Gallery, info: ModelInfo) -> None:
        self.info, self._head_classes = info, np.array(info.classes)
        self.use(gallery)

    def use(self, gallery: Gallery) -> None:
        """Match against this gallery from now on."""
        self.gallery, self._matcher = gallery, Matcher(gallery.examples, self.info)
        self._classes = self._matcher.classes.tolist()
        limits = gallery.calibration.thresholds
        self._thresholds = np.array([limits[name] for name in self._classes])
        self._allowance = _EDGE_ALLOWANCE * (gallery.examples.at_edge.mean() < _EDGE_SHARE)
        self.labels: list[str] = self._matcher.labels.tolist()

    def __call__(self, objects: Detections) -> Detections:
        """Label each object by this sighting alone."""
        return self.label(objects, self.classify(objects))

    def classify(self, objects: Detections) -> Classification:
        """Hold each object against the gallery."""
        if objects.frame.fingerprint != self.gallery.fingerprint:
            raise UserError(
                "the detector runs another model than the classifier; "
                "give both the same model and gallery"
            )
        if not (np.abs((objects.embeddings**2).sum(axis=1) - 1) < 0.05).all():
            raise BadFrameError("an embedding is zero or NaN; check the engine")
        match = self._matcher(objects.embeddings, partial(relative_sizes, objects), objects.classes)
        sizes = boxes.seen_sizes(objects.boxes, objects.frame.scale)
        margins = (
            match.novelty_logits - self._thresholds[match.classes, np.digitize(sizes, SIZE_BANDS)]
        )
        margins -= self._allowance * boxes.at_edge(objects.boxes, objects.frame.size_wh)
        legible = sizes >= SMALLEST_CLASSIFIED
        # Far from every known class, an object keeps the head's.
        vouched = legible & (match.distances <= self.gallery.calibration.distance)
        classes = np.where(
            vouched, self._matcher.classes[match.classes], self._head_classes[objects.classes]
        )
        return Classification(legible, margins, self._matcher.labels[match.nearest], classes)

    def label(self, objects: Detections, classified: Classification) -> Detections:
        """Fill in the labels, `nearest` and `novelty`."""
        legible, margins, nearest, classes = classified
        labels = np.where(legible, nearest, classes).tolist()
        for row in np.flatnonzero(legible & (margins > 0)).tolist():
            labels[row] = f"{classes[row]}/{UNKNOWN}" if classes[row] in self._classes else UNKNOWN
        novelty = novelty_of(margins)
        return replace(objects, labels=np.array(labels, str), nearest=nearest, novelty=novelty)


def novelty_of(margins: np.ndarray) -> np.ndarray:
    """Return one half at the threshold. It is slow to saturate, so it ranks far from there too."""
    return 0.5 + 0.5 * margins / np.hypot(margins, 1)
