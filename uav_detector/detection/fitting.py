"""Where a frame goes in the network's input, and putting it there."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from uav_detector.core import frames
from uav_detector.core.errors import UserError
from uav_detector.detection import tiling
from uav_detector.detection.engine import ModelInfo, Placement, YoloInfo
from uav_detector.detection.settings import DetectorSettings


class Layout(NamedTuple):
    """How frames of one size are covered."""

    scale: float
    factors: np.ndarray  # as `frames.rescale` gives them
    windows: np.ndarray  # in the scaled frame, one for each pass
    placement: Placement


class Fitting:
    """Scales and pads as the model was trained: ours at the top left, a YOLO in the middle."""

    def __init__(self, info: ModelInfo, settings: DetectorSettings) -> None:
        self._long_side, self._tiles = settings.long_side or info.long_side, settings.tiles
        self._yolo = info if isinstance(info, YoloInfo) else None
        if self._yolo and self._yolo.fixed and self._long_side != info.long_side:
            raise UserError(
                "long_side is {}, but this model takes only {}x{}; leave it at 0, or export with "
                "dynamic=True".format(self._long_side, *self._yolo.input_wh)
            )
        self.layout = lru_cache(4)(self._layout)

    def input_size(self, frame_wh: tuple[int, int]) -> tuple[int, int]:
        """Return the input that suits such frames."""
        if self._yolo and self._yolo.fixed:
            return self._yolo.input_wh
        width, height = frames.scaled_size(frame_wh, self._single_scale(frame_wh))
        grid = self._yolo.strides[0] if self._yolo else frames.GRID
        return frames.round_up(width, grid), frames.round_up(height, grid)

    def _single_scale(self, frame_wh: tuple[int, int]) -> float:
        if not self._yolo:
            return frames.fit_scale(frame_wh, self._long_side)
        room = np.multiply(self._yolo.input_wh, self._long_side / self._yolo.long_side)
        return float((room / frame_wh).min())

    def _layout(self, frame_wh: tuple[int, int], input_wh: tuple[int, int]) -> Layout:
        scale = self._single_scale(frame_wh)
        if self._tiles > 1:  # they are there to keep the camera's pixels, not to enlarge them
            scale = max(scale, 1.0)
        covered = tiling.covered_size(input_wh, self._tiles)
        if np.greater(frames.scaled_size(frame_wh, scale), covered).any():
            scale = float((covered / frame_wh).min())
        scaled_wh = frames.scaled_size(frame_wh, scale)
        windows, corner = tiling.windows(scaled_wh, input_wh), (0, 0)
        if self._yolo and len(windows) == 1:
            corner = (input_wh[0] - scaled_wh[0]) // 2, (input_wh[1] - scaled_wh[1]) // 2
        method = cv2.INTER_LINEAR if self._yolo else frames.interpolation(scale)
        placement = Placement(frame_wh, scaled_wh, corner, input_wh, method)
        return Layout(scale, frames.box_factors(frame_wh, scaled_wh), windows, placement)


def scaled_and_inputs(
    image: np.ndarray, layout: Layout, resize: Callable[[np.ndarray, np.ndarray, int], None]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the scaled frame, and the input of each pass. A single pass needs no copy."""
    _, (width, height), (left, top), input_wh, interpolation = layout.placement
    if len(layout.windows) > 1:
        resize(image, scaled := np.empty((height, width, 3), np.uint8), interpolation)
        tiles = (scaled[y : y + h, x : x + w] for x, y, w, h in layout.windows)
        return scaled, [frames.pad(tile, input_wh) for tile in tiles]
    whole, right, bottom = np.empty((*input_wh[::-1], 3), np.uint8), left + width, top + height
    whole[:top] = whole[bottom:] = whole[:, :left] = whole[:, right:] = frames.PADDING
    resize(image, scaled := whole[top:bottom, left:right], interpolation)
    return scaled, [whole]
