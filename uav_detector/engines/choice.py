"""Choosing a runtime. Where TensorRT is installed but broken, that is an error."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from uav_detector.core.errors import EngineError
from uav_detector.core.shipped import embedder_path, model_path
from uav_detector.detection.engine import Engine
from uav_detector.engines.detector_file import read_detector
from uav_detector.engines.embedder_file import CropEngine, read_embedder
from uav_detector.engines.settings import ModelSettings

_log = logging.getLogger(__name__)


def open_engine(settings: ModelSettings, one_size: bool = False) -> Engine:
    """Load the model.

    With `one_size`, TensorRT keeps its first input size: in flight, frames of another shape are
    fitted into that rather than wait for a build.
    """
    model = read_detector(model_path(settings.model))
    engine: Engine
    with _runtime(settings) as name:
        if name == "tensorrt":
            from uav_detector.engines.tensorrt_engine import TensorRtEngine

            engine = TensorRtEngine(model, one_size)
        else:
            from uav_detector.engines.onnx_engine import OnnxEngine

            engine = OnnxEngine(model, settings.int8)
    _log.info("Running %s on %s", model.info.architecture, engine.name)
    return engine


def open_crop_engine(settings: ModelSettings) -> CropEngine:
    """Load the crop embedder."""
    embedder = read_embedder(embedder_path(settings.embedder))
    with _runtime(settings) as name:
        if name == "tensorrt":
            from uav_detector.engines.tensorrt_engine import TensorRtCropEngine

            return TensorRtCropEngine(embedder)
        from uav_detector.engines.onnx_engine import OnnxCropEngine

        return OnnxCropEngine(embedder)


@contextmanager
def _runtime(settings: ModelSettings) -> Iterator[str]:
    name = settings.engine
    if name == "auto":
        name = "tensorrt" if find_spec("tensorrt") else "onnxruntime"
    try:
        yield name
    except (ImportError, OSError) as error:
        needs = "TensorRT and pycuda" if name == "tensorrt" else "onnxruntime"
        raise EngineError(
            f"the {name} engine cannot load ({error}); install {needs}, or choose another engine"
        ) from error
