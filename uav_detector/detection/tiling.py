"""Covering a large frame with several inputs, and making one set of candidates of theirs."""

from __future__ import annotations

import numpy as np

from uav_detector.core import boxes, frames

_OVERLAP = 128  # input pixels: an object up to this size is whole in the tile that owns it
_SLACK = 4  # both tiles own this much at a seam, as they disagree a little about centres
_CUT = 6  # a box this near to its tile's edge may go on beyond it
_SAME = 0.5  # the IoU, within what two tiles share, of two pieces of one object


def _step(input_wh: tuple[int, int]) -> np.ndarray:
    return np.array(
        [side - min(_OVERLAP, side // 2 // frames.GRID * frames.GRID) for side in input_wh]
    )


def covered_size(input_wh: tuple[int, int], tiles: int) -> np.ndarray:
    """Return the width and height that this many tiles each way cover."""
    return input_wh + (tiles - 1) * _step(input_wh)


def windows(size_wh: tuple[int, int], input_wh: tuple[int, int]) -> np.ndarray:
    """Return the boxes of the fewest tiles that cover a scaled frame, all on the network's grid."""
    if size_wh[0] <= input_wh[0] and size_wh[1] <= input_wh[1]:
        return np.array([(0, 0, *size_wh)])
    step = _step(input_wh)
    columns, rows = np.maximum(np.ceil(np.subtract(size_wh, input_wh) / step), 0).astype(int) + 1
    corners = np.array([(x, y) for y in range(rows) for x in range(columns)]) * step
    return boxes.clip(np.hstack([corners, np.broadcast_to(input_wh, corners.shape)]), size_wh)


def merge(
    xywh: np.ndarray, classes: np.ndarray, tile: np.ndarray, tiles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the candidates' boxes, made whole across seams, and which of them to keep.

    `tile` is each candidate's index into `tiles`, the windows. NMS drops what is left twice.
    """
    low, high = tiles[:, :2], tiles[:, :2] + tiles[:, 2:]
    inner_low, inner_high = low > 0, high < high.max(axis=0)
    shared = high.min(axis=0) - np.where(inner_low, low, np.inf).min(axis=0)
    margin = np.maximum(shared / 2 - _SLACK, 0)
    centres = boxes.centres(xywh)
    owned = (centres >= (low + inner_low * margin)[tile]) & (
        centres <= (high - inner_high * margin)[tile]
    )
    cut = (inner_low[tile] & (xywh[:, :2] < low[tile] + _CUT)) | (
        inner_high[tile] & (xywh[:, :2] + xywh[:, 2:] > high[tile] - _CUT)
    )
    kept, seen = owned.all(axis=1), tiles[tile]
    whole = xywh.copy()
    for row in np.flatnonzero(kept & cut.any(axis=1)):
        near = (classes == classes[row]) & (boxes.intersection(xywh, xywh[row]) > 0)
        for other in np.unique(tile[near & (tile != tile[row])]):
            rows = np.flatnonzero(near & (tile == other))
            match = boxes.iou(_within(xywh[rows], seen[row]), _within(xywh[row], tiles[other]))
            if match.max() >= _SAME:
                whole[row] = _union(whole[row], xywh[rows[match.argmax()]])
    return whole, kept


def _within(xywh: np.ndarray, window: np.ndarray) -> np.ndarray:
    corner = np.append(window[:2], (0, 0))
    return boxes.clip(xywh - corner, (window[2], window[3])) + corner


def _union(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    low = np.minimum(a[:2], b[:2])
    return np.append(low, np.maximum(a[:2] + a[2:], b[:2] + b[2:]) - low)
