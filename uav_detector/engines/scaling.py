"""OpenCV's resize as a graph, for a GPU."""

from __future__ import annotations

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper

from uav_detector.engines.editing import Nodes
from uav_detector.engines.model_file import IMAGE

SCALED = "scaled"  # the graph's output
LONGEST_SIDE = 4096  # of a frame


def scaling_graph(
    frame_wh: tuple[int, int], scaled_wh: tuple[int, int], interpolation: int
) -> onnx.ModelProto:
    """Return a graph from one uint8 frame to another. It differs from OpenCV by rounding alone.

    ONNX's Resize has no mean over an area, so each axis is a weighted sum of a few gathers.
    """
    frame, scaled = (
        helper.make_tensor_value_info(name, TensorProto.UINT8, (1, height, width, 3))
        for name, (width, height) in ((IMAGE, frame_wh), (SCALED, scaled_wh))
    )
    graph = helper.make_graph([], "scaling", [frame], [scaled])
    nodes = Nodes(graph, "scaling")
    pixels = nodes.add("Cast", IMAGE, to=TensorProto.FLOAT)
    for axis, before, after in zip((1, 2), frame_wh[::-1], scaled_wh[::-1]):
        total = ""
        for places, weights in _taps(before, after, interpolation):
            taken = nodes.add("Gather", pixels, places, axis=axis)
            term = nodes.add("Mul", taken, weights.reshape(-1, *[1] * (3 - axis)))
            total = nodes.add("Add", total, term) if total else term
        pixels = total
    rounded = nodes.add("Add", pixels, np.array(0.5, np.float32))  # the cast cuts fractions off
    nodes.add("Cast", rounded, output=SCALED, to=TensorProto.UINT8)
    graph.node.extend(nodes.made)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def _taps(before: int, after: int, interpolation: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the pixels that make up each new one along an axis, and OpenCV's weights for them."""
    shares = cv2.resize(np.eye(before, dtype="f4"), (before, after), interpolation=interpolation)
    first, taps = (shares > 0).argmax(axis=1), []
    for step in range((shares > 0).sum(axis=1).max()):
        places = np.minimum(first + step, before - 1)
        weights = shares[np.arange(after), places] * (first + step < before)
        taps.append((places.astype(np.int32), weights))
    return taps
