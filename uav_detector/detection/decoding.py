"""The graph's outputs as boxes and scores."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

import numpy as np

from uav_detector.core import boxes
from uav_detector.core.errors import EngineError
from uav_detector.detection.engine import SPARE_ROWS, ModelInfo, Outputs, YoloInfo, YoloOutputs

LOG_SIZE_LIMIT = 4.0  # a box is within e^4 of its anchor, in training and in the graph too
CANDIDATES = 3000  # five each for 600 objects; TensorRT's TopK stops at 3,840


class Decoded(NamedTuple):
    """Parallel arrays over one pass's candidates."""

    boxes: np.ndarray  # in input pixels
    scores: np.ndarray
    classes: np.ndarray
    embeddings: np.ndarray


class Decoder(Protocol):
    """Reads one kind of model's outputs."""

    def __call__(self, outputs: Any, floor: float) -> tuple[Decoded, float]:
        """Return the candidates from a score of `floor`, and the best score that may be missing."""


class AnchorDecoder:
    """For our own models."""

    def __init__(self, info: ModelInfo) -> None:
        self._info = info

    def __call__(self, outputs: Outputs, floor: float) -> tuple[Decoded, float]:
        """See `Decoder`."""
        scores = scores_of(outputs)
        rows = np.flatnonzero(scores >= floor)
        cells, offsets, logits = (boxes.by_column(array, rows) for array in outputs[:3])
        chosen = Outputs(cells, offsets, logits, outputs.embeddings.take(rows, axis=0))
        classes = chosen.logits[:, 1:].argmax(axis=1).astype(np.int32)
        found = Decoded(decode_boxes(chosen, self._info), scores[rows], classes, chosen.embeddings)
        return found, float(scores[-SPARE_ROWS:].max())


class YoloDecoder:
    """A YOLO has no embeddings, so to the tracker all of its objects look alike."""

    def __init__(self, info: YoloInfo) -> None:
        self._classes = len(info.classes)

    def __call__(self, outputs: YoloOutputs, floor: float) -> tuple[Decoded, float]:
        """See `Decoder`."""
        rows = outputs.rows[outputs.rows[:, 4] >= floor]
        rows = rows[np.argsort(-rows[:, 4], kind="stable")]
        rows, left_out = rows[:CANDIDATES], rows[CANDIDATES:, 4].max(initial=0)
        if ((rows[:, 4] > 1) | (rows[:, 5] < 0) | (rows[:, 5] >= self._classes)).any():
            raise EngineError("the model gave a score or a class that cannot be; export it again")
        xywh = np.hstack([rows[:, :2], rows[:, 2:4] - rows[:, :2]])
        alike = np.ones((len(rows), 1), np.float32)
        return Decoded(xywh, rows[:, 4], rows[:, 5].astype(np.int32), alike), float(left_out)


def decoder_for(info: ModelInfo) -> Decoder:
    """Return the decoder of a model."""
    return YoloDecoder(info) if isinstance(info, YoloInfo) else AnchorDecoder(info)


def decode_boxes(outputs: Outputs, info: ModelInfo) -> np.ndarray:
    """Form input pixels here: in half precision they would be a whole pixel out."""
    anchor = outputs.cells[:, 0]
    stride = np.array(info.strides, np.float32)[anchor, None]
    centre = (outputs.cells[:, 1:].astype(np.float32) + 0.5 + outputs.offsets[:, :2]) * stride
    growth = np.exp(np.clip(outputs.offsets[:, 2:], -LOG_SIZE_LIMIT, LOG_SIZE_LIMIT))
    anchors = boxes.by_column(np.array(info.anchors, np.float32), anchor)
    return boxes.from_centres(centre, anchors * growth)


def scores_of(outputs: Outputs) -> np.ndarray:
    """Return each candidate's objectness times the chance of its best class."""
    chances = 1 / (1 + np.exp(-np.maximum(outputs.logits, -50, order="F")))
    return chances[:, 0] * chances[:, 1:].max(axis=1)
