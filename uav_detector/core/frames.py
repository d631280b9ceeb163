"""Fitting a camera frame into the network's input."""

from __future__ import annotations

import math

import cv2
import numpy as np

from uav_detector.core.errors import BadFrameError

GRID = 32  # input sides are multiples of this, so every stride divides them
PADDING = 114  # the grey round a fitted frame, in training too
MAX_ENLARGEMENT = 2.0


def size_of(image: np.ndarray) -> tuple[int, int]:
    """Return an image's width and height."""
    return image.shape[1], image.shape[0]


def round_up(length: float, step: int = GRID) -> int:
    """Return the smallest positive multiple of `step` that holds `length`, once rounded."""
    return max(1, math.ceil(round(length) / step)) * step


def fit_scale(frame_wh: tuple[int, int], long_side: int) -> float:
    """Return the input pixels a camera pixel that bring a frame's longer side to `long_side`."""
    return min(long_side / max(frame_wh), MAX_ENLARGEMENT)


def input_size_for(frame_wh: tuple[int, int], long_side: int) -> tuple[int, int]:
    """Return the smallest network input that holds the scaled frame."""
    scale = fit_scale(frame_wh, long_side)
    return round_up(frame_wh[0] * scale), round_up(frame_wh[1] * scale)


def scaled_size(frame_wh: tuple[int, int], scale: float) -> tuple[int, int]:
    """Return a frame's size in whole pixels after scaling."""
    return max(1, round(frame_wh[0] * scale)), max(1, round(frame_wh[1] * scale))


def rescale(image: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the scaled image and the exact factors (x, y, x, y) that take boxes with it."""
    size = scaled_size(size_of(image), scale)
    scaled = cv2.resize(image, size, interpolation=interpolation(scale))
    return scaled, box_factors(size_of(image), size)


def resize_into(image: np.ndarray, scaled: np.ndarray, interpolation: int) -> None:
    """Fill `scaled`, which may be part of a larger picture."""
    cv2.resize(image, size_of(scaled), scaled, interpolation=interpolation)


def interpolation(scale: float) -> int:
    """Return OpenCV's method: below a half, bilinear sampling skips pixels, and so tiny objects."""
    return cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR


def box_factors(frame_wh: tuple[int, int], scaled_wh: tuple[int, int]) -> np.ndarray:
    """Return what takes a box from a frame into a scaled copy."""
    return np.tile(np.divide(scaled_wh, frame_wh), 2).astype(np.float32)


def pad(image: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """Extend an image to the right and downwards."""
    right, below = size_wh[0] - image.shape[1], size_wh[1] - image.shape[0]
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(PADDING,) * 3)


def as_input(image: np.ndarray, long_side: int) -> np.ndarray:
    """Scale and pad a frame for one pass."""
    size = size_of(image)
    return pad(rescale(image, fit_scale(size, long_side))[0], input_size_for(size, long_side))


def repeated(image: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """Fill a size with copies of an image."""
    (width, height), (own_width, own_height) = size_wh, size_of(image)
    copies = np.tile(image, (math.ceil(height / own_height), math.ceil(width / own_width), 1))
    return np.ascontiguousarray(copies[:height, :width])


def checked(image: object) -> np.ndarray:
    """Return a caller's picture, if it is one in 8-bit BGR."""
    if not isinstance(image, np.ndarray):
        raise BadFrameError(f"the frame is {type(image).__name__}; give an array or a Frame")
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        raise BadFrameError(
            f"the frame is {image.dtype} of shape {image.shape}; give uint8 BGR, as OpenCV does"
        )
    return image
