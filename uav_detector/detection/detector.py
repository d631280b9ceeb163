"""The first stage: a frame in, candidates out."""

from __future__ import annotations

import logging
import secrets
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from uav_detector.core import boxes, frames
from uav_detector.core.detections import Detections, FrameFacts, weakest
from uav_detector.core.errors import EngineError
from uav_detector.core.timing import Stopwatch
from uav_detector.detection import tiling
from uav_detector.detection.decoding import decode_boxes, scores_of
from uav_detector.detection.engine import GIVEN_BOXES, SPARE_ROWS, Engine, Outputs
from uav_detector.detection.motion import CameraMotion
from uav_detector.detection.settings import DetectorSettings

_log = logging.getLogger(__name__)


class Fitted(NamedTuple):
    """A frame that is ready for the engine."""

    size_wh: tuple[int, int]  # the camera's
    scale: float
    scaled: np.ndarray
    factors: np.ndarray  # as `frames.rescale` gives them
    windows: np.ndarray  # in `scaled`, one for each pass
    inputs: list[np.ndarray]


class Detector:
    """Fits a frame to the engine, runs it, and returns boxes in the camera's own pixels."""

    def __init__(self, engine: Engine, settings: DetectorSettings) -> None:
        self.engine = engine
        self.min_score = settings.min_score
        self._long_side = settings.long_side or engine.info.long_side
        self._tiles, self._sequence = settings.tiles, 0
        self._motion, self._run_id = CameraMotion(), secrets.randbits(32)
        self._beside = ThreadPoolExecutor(1)  # for work that need not wait for a GPU
        self.stopwatch = Stopwatch()
        self.full_frames = 0  # frames with more candidates than the graph returns

    def prepare(self, size_wh: tuple[int, int]) -> tuple[int, int]:
        """Return the input size for such frames. The first call may build an engine."""
        return self.engine.prepare(frames.input_size_for(size_wh, self._long_side))

    def __call__(self, image: np.ndarray, moving: bool = False) -> Detections:
        """Return a BGR frame's candidates and, for `moving` footage, the weak ones and motion."""
        with self.stopwatch("fit"):
            fitted = self.fit(image)
        return self.detect(fitted, moving)

    def fit(self, image: np.ndarray) -> Fitted:
        """Do the first half. Another thread may be in `detect` meanwhile."""
        size = frames.size_of(image)
        input_wh = self.prepare(size)
        scale = self._scale(size, input_wh)
        scaled, factors = frames.rescale(image, scale)
        windows = tiling.windows(frames.size_of(scaled), input_wh)
        inputs = [frames.pad(scaled[y : y + h, x : x + w], input_wh) for x, y, w, h in windows]
        return Fitted(size, scale, scaled, factors, windows, inputs)

    def detect(self, fitted: Fitted, moving: bool) -> Detections:
        """Do the second half."""
        info, (size, scale, scaled, factors, windows, inputs) = self.engine.info, fitted
        min_score = self.min_score
        floor = weakest(min_score) if moving else min_score
        early = moving and self.engine.on_gpu and self._beside.submit(self._motion, scaled, size)
        try:
            passes = [self._run(image, window, floor) for image, window in zip(inputs, windows)]
        except EngineError:
            if early:  # the motion has counted this frame
                early.result()
                self._sequence += 1
            raise
        xywh, scores, classes, embeddings = map(np.concatenate, zip(*passes))
        kept = boxes.areas(xywh) > 0
        if len(windows) > 1:
            tile = np.repeat(np.arange(len(windows)), [len(one[0]) for one in passes])
            xywh, owned = tiling.merge(xywh, classes, tile, windows)
            kept &= owned
        facts = FrameFacts(self._sequence, size, scale, info.mmpw_c, info.fingerprint, self._run_id)
        facts = facts._replace(min_score=min_score)
        if moving:
            with self.stopwatch("motion"):
                motions = early.result() if early else self._motion(scaled, size)
            facts = facts._replace(motions=motions)
        self._sequence += 1
        xywh = boxes.clip(xywh / factors, size)
        return Detections.unlabelled(facts, xywh, scores, classes, embeddings).take(kept)

    def _scale(self, size: tuple[int, int], input_wh: tuple[int, int]) -> float:
        single = frames.fit_scale(size, self._long_side)
        # Tiles are there to keep the camera's pixels, not to enlarge them.
        scale = single if self._tiles == 1 else max(single, 1.0)
        covered = tiling.covered_size(input_wh, self._tiles)
        if np.greater(frames.scaled_size(size, scale), covered).any():
            return float((covered / size).min())
        return scale

    def _run(
        self, image: np.ndarray, window: np.ndarray, floor: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Return the boxes, scores, classes and embeddings in one window of the scaled frame."""
        x, y, w, h = window.tolist()
        extent = np.full((GIVEN_BOXES, 4), (0, 0, w, h), np.float32)
        with self.stopwatch("engine"):
            outputs = self.engine.run(image, extent, floor)
        if not all(np.isfinite(array).all() for array in outputs):
            raise EngineError(f"{self.engine.name} returned NaN or infinity; check the model")

        scores = scores_of(outputs)
        if scores[-SPARE_ROWS:].max() >= self.min_score:
            self._report_full(len(scores))
        rows = np.flatnonzero(scores >= floor)
        chosen = Outputs(*(array[rows] for array in outputs))
        xywh = boxes.clip(decode_boxes(chosen, self.engine.info), (w, h))
        xywh[:, :2] += (x, y)
        classes = chosen.logits[:, 1:].argmax(axis=1).astype(np.int32)
        return xywh, scores[rows], classes, chosen.embeddings

    def _report_full(self, limit: int) -> None:
        self.full_frames += 1
        if str(self.full_frames).rstrip("0") == "1":  # the 1st, 10th, 100th...
            _log.warning(
                "%d frame(s) so far filled all %d candidate slots, so weak objects may be missing; "
                "raise min_score",
                self.full_frames,
                limit,
            )
