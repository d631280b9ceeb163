"""An object's own pixels, as the crop embedder takes them."""

from __future__ import annotations

import cv2
import numpy as np

from uav_detector.core import boxes, frames

SIDE = 64  # pixels
_CONTEXT = 1.25  # of the box's longer side
_LEAST_CONTEXT = 3.0  # pixels each way, as a tiny object's box is that far out


def windows(xywh: np.ndarray) -> np.ndarray:
    """Return the box that is cut out for each object.

    It is halfway to a square: the object fills most of it, and still shows its proportions.
    """
    size = np.maximum(xywh[..., 2:], 1)
    size = np.sqrt(size * size.max(axis=-1, keepdims=True))
    size = np.maximum(_CONTEXT * size, size + 2 * _LEAST_CONTEXT)
    return boxes.from_centres(boxes.centres(xywh), size)


def cut_out(image: np.ndarray, window: np.ndarray) -> np.ndarray:
    """Return the pixels in a box of whole numbers, with grey for what lies beyond the picture."""
    (x, y, w, h), (width, height) = window.tolist(), frames.size_of(image)
    if x >= 0 and y >= 0 and x + w <= width and y + h <= height:
        return image[y : y + h, x : x + w]
    shift = np.array([[1, 0, -x], [0, 1, -y]], float)
    return cv2.warpAffine(image, shift, (w, h), None, cv2.INTER_NEAREST, 0, (frames.PADDING,) * 3)


def cut_crops(image: np.ndarray, xywh: np.ndarray) -> np.ndarray:
    """Return (N, SIDE, SIDE, 3) for N boxes in a frame."""
    crops = np.empty((len(xywh), SIDE, SIDE, 3), np.uint8)
    for crop, window in zip(crops, np.rint(windows(xywh)).astype(int)):
        method = cv2.INTER_AREA if window[2:].min() > SIDE else cv2.INTER_LINEAR
        cv2.resize(cut_out(image, window), (SIDE, SIDE), crop, interpolation=method)
    return crops
