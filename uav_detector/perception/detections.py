"""The container that passes from stage to stage."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np


class FrameFacts(NamedTuple):
    """What later stages must know of the frame and of the model that saw it."""

    sequence: int  # counts the frames that the detector has processed
    size_wh: tuple[int, int]
    scale: float  # input pixels for each camera pixel
    mmpw_c: float
    fingerprint: str  # of the embedder: 16 hexadecimal digits


@dataclass(frozen=True)
class Detections:
    """Parallel arrays over one frame's objects. The classifier fills the last three."""

    frame: FrameFacts
    boxes: np.ndarray  # (N, 4) float32: x, y, w, h in the camera's pixels
    scores: np.ndarray  # (N,) float32
    classes: np.ndarray  # (N,) int32: the rough head's choice, an index into the model's classes
    embeddings: np.ndarray  # (N, D) float32
    labels: np.ndarray  # (N,) str
    nearest: np.ndarray  # (N,) str: the closest known `class/sub-class`, whatever the verdict
    novelty: np.ndarray  # (N,) from 0 to 1

    def __post_init__(self) -> None:
        lengths = {name: len(array) for name, array in self._arrays().items()}
        if len(set(lengths.values())) > 1 or self.boxes.shape[1:] != (4,):
            raise ValueError(f"arrays are not parallel: {lengths}, boxes {self.boxes.shape}")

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
        blank = np.full(len(scores), "")
        return cls(frame, boxes, scores, classes, embeddings, blank, blank, np.zeros(len(scores)))

    def __len__(self) -> int:
        return len(self.scores)

    def take(self, rows: np.ndarray) -> Detections:
        """Return the rows that indices or a mask select."""
        return replace(self, frame=self.frame, **{k: a[rows] for k, a in self._arrays().items()})

    def _arrays(self) -> dict[str, np.ndarray]:
        return {name: value for name, value in vars(self).items() if name != "frame"}
