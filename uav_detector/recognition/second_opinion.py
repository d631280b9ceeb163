"""The detector's own word on an object's sub-class, beside the crop embedder's."""

from __future__ import annotations

import numpy as np

from uav_detector.core.detections import Detections
from uav_detector.engines.embedder_file import EmbedderInfo
from uav_detector.recognition.examples import Examples
from uav_detector.recognition.matching import Matcher


class SecondOpinion:
    """Matches the detector's embeddings against `examples` that its embedder, `info`, made.

    It sees an object's surroundings and its size in the frame, and a crop shows neither, so the
    two err on different objects.
    """

    def __init__(self, examples: Examples, info: EmbedderInfo) -> None:
        self._matcher, self._fingerprint = Matcher(examples, info), info.fingerprint

    def __call__(self, objects: Detections, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return (rows, labels) densities, with 0 for a label that the examples lack."""
        if objects.frame.fingerprint != self._fingerprint:
            return np.zeros((len(rows), len(labels)), np.float32)
        densities = self._matcher.densities(objects.embeddings[rows])
        return densities @ (self._matcher.labels[:, None] == labels).astype(np.float32)
