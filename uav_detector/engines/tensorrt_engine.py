"""The detector and the crop embedder on TensorRT."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from uav_detector.core.crops import SIDE
from uav_detector.detection.engine import Outputs, YoloInfo, YoloOutputs
from uav_detector.engines.embedder_file import BATCH, Embedded, EmbedderFile
from uav_detector.engines.model_file import BOXES, IMAGE, ModelFile
from uav_detector.engines.reference import verify, verify_embedder
from uav_detector.engines.tensorrt_runner import TensorRtRunner
from uav_detector.engines.tensorrt_scaler import TensorRtScaler


class TensorRtEngine:
    """Builds and caches an engine for each input size."""

    on_gpu = True

    def __init__(self, model: ModelFile, one_size: bool) -> None:
        is_yolo = isinstance(model.info, YoloInfo)
        self._outputs = YoloOutputs if is_yolo else Outputs
        inputs = (IMAGE,) if is_yolo else (IMAGE, BOXES)
        self._runner = TensorRtRunner(model.content, inputs, self._outputs._fields)
        self.info, self.name = model.info, self._runner.name
        self._model, self._one_size = model, one_size
        self._size: tuple[int, int] | None = None
        self.scaler = TensorRtScaler()

    @property
    def is_captured(self) -> bool:
        """Whether it runs as a CUDA graph."""
        return self._runner.is_captured

    def is_built(self, input_wh: tuple[int, int]) -> bool:
        """See `Engine.is_built`."""
        return self._runner.is_built((1, *input_wh[::-1], 3))

    def prepare(self, input_wh: tuple[int, int]) -> tuple[int, int]:
        """See `Engine.prepare`."""
        if self._size is None or (input_wh != self._size and not self._one_size):
            self._size = None
            self._runner.load((1, *input_wh[::-1], 3), partial(verify, self, input_wh, self._model))
            self._size = input_wh
        return self._size

    def resize(self, image: np.ndarray, scaled: np.ndarray, interpolation: int) -> None:
        """See `Engine.resize`."""
        self.scaler(image, scaled, interpolation)

    def run(self, image: np.ndarray, boxes: np.ndarray, floor: float = 0) -> Any:  # noqa: ARG002
        """See `Engine.run`. Its shapes are fixed, so it always returns every candidate."""
        return self._outputs(*map(np.array, self._runner.run(image, boxes)))

    def close(self) -> None:
        """See `Engine.close`."""
        self.scaler.close()
        self._runner.close()


class TensorRtCropEngine:
    """Always runs a whole batch."""

    def __init__(self, embedder: EmbedderFile) -> None:
        self._runner = TensorRtRunner(embedder.content, (IMAGE,), Embedded._fields)
        self.info, self._embedder, self._loaded = embedder.info, embedder, False
        self._batch = np.zeros((BATCH, SIDE, SIDE, 3), np.uint8)

    def is_built(self) -> bool:
        """See `CropEngine.is_built`."""
        return self._runner.is_built(self._batch.shape)

    def prepare(self) -> None:
        """See `CropEngine.prepare`."""
        if not self._loaded:
            self._runner.load(self._batch.shape, partial(verify_embedder, self, self._embedder))
            self._loaded = True

    def run(self, crops: np.ndarray) -> Embedded:
        """See `CropEngine.run`."""
        self._batch[: len(crops)] = crops
        return Embedded(*(output[: len(crops)].copy() for output in self._runner.run(self._batch)))

    def close(self) -> None:
        """See `CropEngine.close`."""
        self._runner.close()
