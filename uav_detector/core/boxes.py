"""Box geometry. A box is (x, y, w, h) in pixels; pixel i spans [i, i + 1).

Functions of two boxes broadcast over every axis but the last.
"""

from __future__ import annotations

import numpy as np

from uav_detector.core.errors import UserError

WASSERSTEIN_WEIGHT = 0.55  # the paper's lambda; the corner term takes the rest
_TINY = 1e-9


def centres(xywh: np.ndarray) -> np.ndarray:
    """Return each box's centre."""
    return xywh[..., :2] + xywh[..., 2:] / 2


def from_centres(centre_xy: np.ndarray, size_wh: np.ndarray) -> np.ndarray:
    """Return the boxes with these centres and sizes."""
    return np.concatenate([centre_xy - size_wh / 2, size_wh], axis=-1)


def by_column(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return some rows, stored by column: NumPy's sums then run along the long axis, and faster."""
    return table.T.take(rows, axis=1).T


def areas(xywh: np.ndarray) -> np.ndarray:
    """Return each box's area."""
    return xywh[..., 2] * xywh[..., 3]


def sizes(xywh: np.ndarray) -> np.ndarray:
    """Return sqrt(w * h), the project's measure of an object's size."""
    return np.sqrt(areas(xywh))


def seen_sizes(xywh: np.ndarray, scale: float) -> np.ndarray:
    """Return sizes in the pixels that reach the network; enlarging a frame adds none."""
    return sizes(xywh) * min(scale, 1.0)


def at_edge(xywh: np.ndarray, size_wh: tuple[int, int], margin: float = 2) -> np.ndarray:
    """Tell which boxes come within `margin` pixels of a frame's edge, and so may be cut by it."""
    near = np.minimum(xywh[..., :2], size_wh - xywh[..., :2] - xywh[..., 2:]) < margin
    return near[..., 0] | near[..., 1]


def parse_box(text: str) -> np.ndarray:
    """Read `x,y,w,h`, also as it stands in `detections.jsonl`."""
    try:
        box = np.array(text.strip("[] ").split(","), np.float32)
    except ValueError:
        box = np.empty(0, np.float32)
    if box.shape != (4,) or not np.isfinite(box).all() or (box[2:] <= 0).any():
        raise UserError(f"{text!r} is no box; give X,Y,WIDTH,HEIGHT, such as 410,220,38,21")
    return box


def clip(xywh: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """Return the part of each box that lies in a frame, empty where none does."""
    limit = np.asarray(size_wh, xywh.dtype)
    low = np.minimum(np.maximum(xywh[..., :2], 0), limit)
    high = np.minimum(np.maximum(xywh[..., :2] + xywh[..., 2:], 0), limit)
    return np.concatenate([low, high - low], axis=-1)


def intersection(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the area that two boxes share."""
    high = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    shared = np.maximum(high - np.maximum(a[..., :2], b[..., :2]), 0)
    return shared[..., 0] * shared[..., 1]


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return intersection over union."""
    shared = intersection(a, b)
    return shared / np.maximum(areas(a) + areas(b) - shared, _TINY)


def wasserstein_squared(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Eq. 8 of MMPW-Net: the squared distance between the boxes' inscribed Gaussians."""
    terms = (centres(a) - centres(b)) ** 2 + ((a[..., 2:] - b[..., 2:]) / 2) ** 2
    return terms[..., 0] + terms[..., 1]


def mmpw(a: np.ndarray, b: np.ndarray, c: float, weight: float = WASSERSTEIN_WEIGHT) -> np.ndarray:
    """Eq. 9 of MMPW-Net: 1 for equal boxes, and unbounded below.

    `a` is the truth or the kept box: the measure is not symmetric. It is not free of units
    either, so the boxes and `c`, the mean object size, must be in the network input's pixels.
    """
    distance = wasserstein_squared(a, b)
    # The squared distances between the two pairs of corners add up to twice `distance`.
    corners = 2 * distance / np.maximum(a[..., 2] ** 2 + a[..., 3] ** 2, _TINY)
    return weight * np.exp(-np.sqrt(distance / c)) + (1 - weight) * (iou(a, b) - corners)
