"""The first stage: a frame in, candidates out."""

from __future__ import annotations

import logging

import numpy as np

from uav_detector.errors import EngineError
from uav_detector.perception import boxes, frames
from uav_detector.perception.detections import Detections, FrameFacts
from uav_detector.perception.engine import GIVEN_BOXES, Engine, ModelInfo, Outputs
from uav_detector.perception.settings import DetectorSettings

LOG_SIZE_LIMIT = 4.0  # a box is within e^4 of its anchor, in training and in the graph too
_TAIL = 32  # if one of the last few candidates passes, so might one that did not fit
_log = logging.getLogger(__name__)


def decode_boxes(outputs: Outputs, info: ModelInfo) -> np.ndarray:
    """Form input pixels here: in half precision they would be a whole pixel out."""
    anchor = outputs.cells[:, 0]
    stride = np.array(info.strides, np.float32)[anchor, None]
    centre = (outputs.cells[:, 1:].astype(np.float32) + 0.5 + outputs.offsets[:, :2]) * stride
    growth = np.exp(np.clip(outputs.offsets[:, 2:], -LOG_SIZE_LIMIT, LOG_SIZE_LIMIT))
    return boxes.from_centres(centre, np.array(info.anchors, np.float32)[anchor] * growth)


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.maximum(logits, -50)))


class Detector:
    """Fits a frame to the engine, runs it, and returns boxes in the camera's own pixels."""

    def __init__(self, engine: Engine, settings: DetectorSettings) -> None:
        self._engine = engine
        self.min_score = settings.min_score
        self._long_side = settings.long_side or engine.info.long_side
        self._sequence = 0
        self.full_frames = 0  # frames with more candidates than the graph returns

    def __call__(self, image: np.ndarray) -> Detections:
        """Return the candidates in a BGR frame."""
        info, size = self._engine.info, frames.size_of(image)
        input_wh = self._engine.prepare(frames.input_size_for(size, self._long_side))
        scale = frames.fit_scale(size, self._long_side)
        if np.greater(frames.scaled_size(size, scale), input_wh).any():
            scale = min(input_wh[0] / size[0], input_wh[1] / size[1])
        scaled, factors = frames.rescale(image, scale)
        extent = np.full((GIVEN_BOXES, 4), (0, 0, *frames.size_of(scaled)), np.float32)
        outputs = self._engine.run(frames.pad(scaled, input_wh), extent)
        if not all(np.isfinite(array).all() for array in outputs):
            raise EngineError(f"{self._engine.name} returned NaN or infinity; check the model")

        scores = _sigmoid(outputs.logits[:, 0]) * _sigmoid(outputs.logits[:, 1:].max(axis=1))
        if scores[-_TAIL:].max() >= self.min_score:
            self._report_full(len(scores))
        xywh = boxes.clip(decode_boxes(outputs, info) / factors, size)
        rows = np.flatnonzero((scores >= self.min_score) & (boxes.areas(xywh) > 0))
        classes = outputs.logits[rows, 1:].argmax(axis=1).astype(np.int32)
        facts = FrameFacts(self._sequence, size, scale, info.mmpw_c, info.fingerprint)
        self._sequence += 1
        return Detections.unlabelled(
            facts, xywh[rows], scores[rows], classes, outputs.embeddings[rows]
        )

    def _report_full(self, limit: int) -> None:
        self.full_frames += 1
        if str(self.full_frames).rstrip("0") == "1":  # the 1st, 10th, 100th...
            _log.warning(
                "%d frame(s) so far filled all %d candidate slots, so weak objects may be missing; "
                "raise min_score",
                self.full_frames,
                limit,
            )
