"""Scaling a camera's frames on the GPU."""

from __future__ import annotations

import logging
from functools import partial

import numpy as np

from uav_detector.core import frames
from uav_detector.core.errors import EngineError
from uav_detector.engines.model_file import IMAGE
from uav_detector.engines.scaling import LONGEST_SIDE, SCALED, scaling_graph
from uav_detector.engines.tensorrt_runner import TensorRtRunner

_ROUNDING = 2  # grey levels by which it may differ from OpenCV
_log = logging.getLogger(__name__)


class TensorRtScaler:
    """A small engine for the first size of frame. Other sizes do not wait for a build of theirs.

    It is apart from the detector's, so that one frame is scaled while another is in the network.
    """

    def __init__(self) -> None:
        self._runner: TensorRtRunner | None = None
        self._job: tuple[tuple[int, int], tuple[int, int], int] | None = None

    @property
    def on_gpu(self) -> bool:
        """Whether it has an engine."""
        return self._runner is not None

    def __call__(self, image: np.ndarray, scaled: np.ndarray, interpolation: int) -> None:
        """See `Engine.resize`."""
        job = frames.size_of(image), frames.size_of(scaled), interpolation
        if self._job is None:
            self._job = job
            if job[0] != job[1] and max(job[0]) <= LONGEST_SIDE:
                self._load(*job)
        if self._runner and job == self._job:
            np.copyto(scaled, self._runner.run(image)[0][0])
        else:
            frames.resize_into(image, scaled, interpolation)

    def _load(self, frame_wh: tuple[int, int], scaled_wh: tuple[int, int], method: int) -> None:
        graph = scaling_graph(frame_wh, scaled_wh, method)
        self._runner = runner = TensorRtRunner(graph.SerializeToString(), (IMAGE,), (SCALED,))
        try:
            runner.load((1, *frame_wh[::-1], 3), partial(_verify, runner, frame_wh, method))
        except EngineError as error:
            _log.warning("Scaling frames on the CPU: %s", error)
            self.close()

    def close(self) -> None:
        """Free the GPU's memory."""
        if self._runner:
            self._runner.close()
        self._runner = None


def _verify(runner: TensorRtRunner, frame_wh: tuple[int, int], interpolation: int) -> None:
    noise = np.random.default_rng(0).integers(0, 256, (*frame_wh[::-1], 3), np.uint8)
    found = runner.run(noise)[0][0]
    frames.resize_into(noise, wanted := np.empty_like(found), interpolation)
    if (gap := abs(found.astype(np.int16) - wanted).max()) > _ROUNDING:
        raise EngineError(f"the GPU's scaling differs from OpenCV's by {gap} grey levels")
