"""The container that passes from stage to stage."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

SURE = 0.3  # weaker detections do not bear on others, so a lower `min_score` changes no surer one
_WEAK_SHARE = 1 / 3


def weakest(min_score: float) -> float:
    """Return the least score that keeps a track alive. Below `min_score`, it is not published."""
    return min_score * _WEAK_SHARE


class FrameFacts(NamedTuple):
    """What later stages must know of the frame and of the model that saw it."""

    sequence: int  # counts the frames that the detector has processed
    size_wh: tuple[int, int]
    scale: float  # input pixels for each camera pixel
    mmpw_c: float
    fingerprint: str  # of the embedder: 16 hexadecimal digits
    run: int = 0  # tells one start of the detector from another
    motions: np.ndarray = np.empty((0, 3, 3), np.float32)  # as `CameraMotion` gives them
    min_score: float = 0.0  # objects below it only serve the tracks
    nms_iou: float = 0.0  # as `YoloInfo` has it; 0 for our own models
    crop_fingerprint: str = ""  # of the crop embedder, if it has embedded every object


@dataclass(frozen=True)
class Detections:
    """Parallel arrays over one frame's N objects, best first.

    Attributes:
        frame: Facts of the frame, such as `size_wh`.
        boxes: (N, 4) float32: x, y, width and height in the camera's pixels.
        scores: (N,) from 0 to 1.
        classes: (N,) the class head's choice, as an index into the model's classes.
        embeddings: (N, D) unit vectors.
        labels: (N,) such as `vehicle/van`, `vehicle/unknown` or, if too small to tell, `vehicle`.
        nearest: (N,) the closest known `class/sub-class`, whatever the label.
        novelty: (N,) from 0 to 1; above one half an object is unknown.
        tracks: (N,) ids; 0 for none.
        alerts: (N,) whether the object's alert is raised in this frame.
        positions: (N, 3) on the ground, in the pose's frame; NaN for none.
        covariances: (N, 2, 2) of east and north.
        crop_outputs: The stages' own; see `Sightings.of`.

    Example:
        >>> sure = result.detections.take(result.detections.scores > 0.5)
        >>> len(sure) <= len(result.detections)
        True

    """

    frame: FrameFacts
    boxes: np.ndarray
    scores: np.ndarray
    classes: np.ndarray
    embeddings: np.ndarray
    labels: np.ndarray
    nearest: np.ndarray
    novelty: np.ndarray
    tracks: np.ndarray
    alerts: np.ndarray
    positions: np.ndarray
    covariances: np.ndarray
    crop_outputs: np.ndarray

    def __post_init__(self) -> None:
        if len(set(map(len, self._arrays()))) > 1 or self.boxes.shape[1:] != (4,):
            shapes = [array.shape for array in self._arrays()]
            raise ValueError(f"arrays are not parallel: {shapes}")

    @classmethod
    def unlabelled(
        cls,
        frame: FrameFacts,
        boxes: np.ndarray,
        scores: np.ndarray,
        classes: np.ndarray,
        embeddings: np.ndarray,
    ) -> Detections:
        """Make detections that the classifier has yet to see."""
        count = len(scores)
        blank = np.full(count, "")
        return cls(
            frame, boxes, scores, classes, embeddings, blank, blank, np.zeros(count),
            np.zeros(count, np.int64), np.zeros(count, bool),
            np.full((count, 3), np.nan), np.full((count, 2, 2), np.nan),
            np.empty((count, 0), np.float32),
        )  # fmt: skip

    def __len__(self) -> int:
        return len(self.scores)

    def take(self, rows: np.ndarray) -> Detections:
        """Return the rows that indices or a mask select."""
        rows = np.arange(len(self))[rows]
        return Detections(self.frame, *[array.take(rows, axis=0) for array in self._arrays()])

    @property
    def strong(self) -> np.ndarray:
        """Which objects reach the frame's `min_score`."""
        return self.scores >= np.float32(self.frame.min_score)

    def _arrays(self) -> list[np.ndarray]:
        return list(vars(self).values())[1:]
