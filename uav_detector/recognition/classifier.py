"""The third stage: each object gets a label from the gallery, known or unknown."""

from __future__ import annotations

from collections.abc import Callable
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
from uav_detector.recognition.clusters import ClassClusters
from uav_detector.recognition.gallery import Gallery
from uav_detector.recognition.matching import Matcher
from uav_detector.recognition.relative_size import relative_sizes

# To a gallery of whole objects, half a car looks novel, so its threshold is this much higher.
_EDGE_ALLOWANCE = 2.0
_EDGE_SHARE = 0.02  # a gallery with this share of cut examples needs no allowance


class Classification(NamedTuple):
    """Parallel arrays over the objects."""

    judged: np.ndarray  # whether it is large enough to tell
    excess: np.ndarray  # novelty_logits over the threshold, in log odds
    nearest: np.ndarray  # the closest `class/sub-class`
    classes: np.ndarray  # its class, should it be unclassified or unknown


class Classifier:
    """Keeps the gallery's prototypes and thresholds, and the groups of unknowns seen so far."""

    def __init__(self, gallery: Gallery, info: ModelInfo) -> None:
        self.info, self._head_classes = info, np.array(info.classes)
        self.groups: dict[str, ClassClusters] = {}
        self.last_group = 0  # where the numbers of a class's groups count on from
        self.use(gallery)

    def use(self, gallery: Gallery) -> None:
        """Match against this gallery from now on. The groups stay."""
        self.gallery, self._matcher = gallery, Matcher(gallery.examples, self.info)
        self._classes = self._matcher.classes.tolist()
        limits = gallery.calibration.thresholds
        self._thresholds = np.array([limits[name] for name in self._classes])
        self._allowance = _EDGE_ALLOWANCE * (gallery.examples.at_edge.mean() < _EDGE_SHARE)
        self.labels: list[str] = self._matcher.labels.tolist()

    def __call__(self, objects: Detections) -> Detections:
        """Label a frame that stands alone, in which each sighting of an unknown joins a group."""
        return self.label(
            objects, self.judge(objects), lambda row, groups: groups(objects.embeddings[row])
        )

    def judge(self, objects: Detections) -> Classification:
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
        excess = (
            match.novelty_logits - self._thresholds[match.classes, np.digitize(sizes, SIZE_BANDS)]
        )
        excess -= self._allowance * boxes.at_edge(objects.boxes, objects.frame.size_wh)
        judged = sizes >= SMALLEST_CLASSIFIED
        # Far from every known class, an object keeps the head's.
        vouched = judged & (match.distances <= self.gallery.calibration.distance)
        classes = np.where(
            vouched, self._matcher.classes[match.classes], self._head_classes[objects.classes]
        )
        return Classification(judged, excess, self._matcher.labels[match.nearest], classes)

    def label(
        self,
        objects: Detections,
        said: Classification,
        group: Callable[[int, ClassClusters], int | None],
    ) -> Detections:
        """Fill in the verdicts. `group` gives an unknown row's number among its class's groups."""
        labels = np.where(said.judged, said.nearest, said.classes).tolist()
        for row in np.flatnonzero(said.judged & (said.excess > 0)).tolist():
            name = str(said.classes[row])
            if name not in self._classes:
                labels[row] = UNKNOWN
                continue
            if name not in self.groups:
                self.groups[name] = ClassClusters(objects.embeddings.shape[1], self.last_group)
            number = group(row, self.groups[name])
            labels[row] = f"{name}/{UNKNOWN}-{number}" if number else f"{name}/{UNKNOWN}"
        # One half at the threshold, and slow to saturate, so that novelty still ranks far from it.
        novelty = 0.5 + 0.5 * said.excess / np.hypot(said.excess, 1)
        return replace(objects, labels=np.array(labels, str), nearest=said.nearest, novelty=novelty)
