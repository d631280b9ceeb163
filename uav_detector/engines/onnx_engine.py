"""ONNX Runtime on the CPU."""

from __future__ import annotations

import os

import numpy as np
import onnxruntime

from uav_detector.engines.model_file import BOXES, IMAGE, ModelFile
from uav_detector.errors import EngineError
from uav_detector.perception.engine import Outputs


class OnnxEngine:
    """Runs any input size."""

    def __init__(self, model: ModelFile) -> None:
        self.info = model.info
        self.name = f"ONNX Runtime {onnxruntime.__version__} (CPU)"
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # errors are raised; do not print them as well
        # Idle workers would otherwise spin on the cores that the other stages need.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) != os.cpu_count():
            options.intra_op_num_threads = len(os.sched_getaffinity(0))
        try:
            self._session = onnxruntime.InferenceSession(
                model.content, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # its errors share no narrower base
            raise EngineError(f"{model.path} does not load ({error}); export it again") from error

    def prepare(self, input_wh: tuple[int, int]) -> tuple[int, int]:
        """See `Engine.prepare`."""
        return input_wh

    def run(self, image: np.ndarray, boxes: np.ndarray) -> Outputs:
        """See `Engine.run`."""
        try:
            return Outputs(*self._session.run(None, {IMAGE: image[None], BOXES: boxes}))
        except Exception as error:
            raise EngineError(f"{self.name} failed ({error}); check the model") from error

    def close(self) -> None:
        """See `Engine.close`."""
        self._session = None
