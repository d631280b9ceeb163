"""Holding an engine against the outputs that its model gave in FP32, which the file keeps.

The picture is small and repeated over the input, so that one reference serves any input size.
"""

from __future__ import annotations

import logging
from importlib.util import find_spec
from typing import NamedTuple

import cv2
import numpy as np

from uav_detector.core import boxes, frames
from uav_detector.core.crops import cut_crops
from uav_detector.core.errors import EngineError
from uav_detector.core.shipped import shipped_file
from uav_detector.detection.decoding import decode_boxes, scores_of
from uav_detector.detection.engine import GIVEN_BOXES, Engine, Outputs, YoloInfo
from uav_detector.engines.embedder_file import CropEngine, EmbedderFile
from uav_detector.engines.model_file import ModelFile

_SMALLEST_INPUT = (512, 320)  # twice the picture; in less, its objects would sense the far edges
_ROWS = 16
_EMBEDDING_GAP = 0.01  # one less the cosine
_REMEDY = "empty the engine cache and try another TensorRT version, or the onnxruntime engine"
_log = logging.getLogger(__name__)


class Disagreement(NamedTuple):
    """The median over the reference's candidates; one that the engine lacks counts as far off."""

    box: float  # as a share of its size
    score: float
    embedding: float  # one less the cosine

    def __str__(self) -> str:
        return "boxes by {:.1%} of their size, scores by {:.3f} and embeddings by {:.4f}".format(
            *self
        )

    @property
    def is_tolerable(self) -> bool:
        """Whether it is no more than rounding and the input's size explain."""
        return self.box <= 0.04 and self.score <= 0.08 and self.embedding <= _EMBEDDING_GAP


def _picture() -> np.ndarray:
    return np.asarray(cv2.imread(str(shipped_file("models/reference.png"))))


def _corner_outputs(engine: Engine, input_wh: tuple[int, int]) -> Outputs:
    picture = _picture()
    extent = np.full((GIVEN_BOXES, 4), (0, 0, *input_wh), np.float32)
    outputs = engine.run(frames.repeated(picture, input_wh), extent)
    strides = np.take(engine.info.strides, outputs.cells[:, :1], mode="clip")
    rows = np.flatnonzero((outputs.cells[:, 1:] * strides < frames.size_of(picture)).all(axis=1))
    return Outputs(*(array[rows] for array in outputs))


def reference_outputs(engine: Engine) -> Outputs:
    """Return the best candidates in the picture's first copy."""
    return Outputs(*(array[:_ROWS] for array in _corner_outputs(engine, (768, 480))))


def disagreement(engine: Engine, input_wh: tuple[int, int], reference: Outputs) -> Disagreement:
    """Run the picture at the engine's input size, and compare."""
    found = _corner_outputs(engine, input_wh)
    ours, theirs = np.nonzero((found.cells[:, None] == reference.cells).all(axis=2))
    a, b = Outputs(*(x[ours] for x in found)), Outputs(*(x[theirs] for x in reference))
    wanted = decode_boxes(b, engine.info)
    gaps = np.full((3, len(reference.cells)), np.inf)
    gaps[:, theirs] = (
        abs(decode_boxes(a, engine.info) - wanted).max(axis=1) / boxes.sizes(wanted),
        abs(scores_of(a) - scores_of(b)),
        abs(1 - (a.embeddings * b.embeddings).sum(axis=1)),
    )
    return Disagreement(*np.median(gaps, axis=1).tolist())


def _yolo_disagreement(engine: Engine, input_wh: tuple[int, int], model: ModelFile) -> Disagreement:
    """Compare with ONNX Runtime, since the file holds no reference outputs."""
    from uav_detector.engines.onnx_engine import OnnxEngine

    image, unused = frames.repeated(_picture(), input_wh), np.ones((GIVEN_BOXES, 4), np.float32)
    found, wanted = (one.run(image, unused).rows for one in (engine, OnnxEngine(model, int8=False)))
    wanted = wanted[np.argsort(-wanted[:, 4])[:_ROWS]]
    offsets = abs(found[:, None, :4] - wanted[:, :4]).max(axis=2)
    sizes = np.sqrt(np.maximum((wanted[:, 2:4] - wanted[:, :2]).prod(axis=1), 1))
    scores = abs(found[:, None, 4] - wanted[:, 4])
    twins = (offsets / sizes + scores).argmin(axis=0), np.arange(len(wanted))
    return Disagreement(*np.median([offsets[twins] / sizes, scores[twins], 0 * sizes], 1).tolist())


def verify(engine: Engine, input_wh: tuple[int, int], model: ModelFile) -> Disagreement | None:
    """Refuse an engine that disagrees with its model. None means that it cannot be told."""
    if isinstance(model.info, YoloInfo):
        if not find_spec("onnxruntime"):
            _log.warning("Not verified: a YOLO is held against onnxruntime, which is not installed")
            return None
        gap = _yolo_disagreement(engine, input_wh, model)
    elif model.reference is None:
        _log.warning(
            "Not verified: %s has no reference outputs; see `engine calibrate`", model.path
        )
        return None
    elif np.less(input_wh, _SMALLEST_INPUT).any():
        _log.warning("Not verified: the input is smaller than %dx%d", *_SMALLEST_INPUT)
        return None
    else:
        gap = disagreement(engine, input_wh, model.reference)
    if not gap.is_tolerable:
        raise EngineError(
            f"{engine.name} is refused: it differs from the model's reference outputs, {gap}; "
            + _REMEDY
        )
    return gap


def reference_crops() -> np.ndarray:
    """Return a few crops along the picture's diagonal."""
    corners = np.linspace((0, 0), (190, 110), 6)
    return cut_crops(_picture(), np.hstack([corners, np.full_like(corners, 48)]))


def verify_embedder(engine: CropEngine, embedder: EmbedderFile) -> float:
    """Refuse a crop engine that disagrees with its file, and return one less the worst cosine."""
    embeddings = engine.run(reference_crops()).embeddings
    gap = float(abs(1 - (embeddings * embedder.reference).sum(axis=1)).max())
    if not gap <= _EMBEDDING_GAP:
        raise EngineError(
            f"the embedder's engine is refused: it differs from its reference by {gap:.4f}; "
            + _REMEDY
        )
    return gap
