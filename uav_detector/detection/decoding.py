"""The graph's outputs as boxes and scores."""

from __future__ import annotations

import numpy as np

from uav_detector.core import boxes
from uav_detector.detection.engine import ModelInfo, Outputs

LOG_SIZE_LIMIT = 4.0  # a box is within e^4 of its anchor, in training and in the graph too


def decode_boxes(outputs: Outputs, info: ModelInfo) -> np.ndarray:
    """Form input pixels here: in half precision they would be a whole pixel out."""
    anchor = outputs.cells[:, 0]
    stride = np.array(info.strides, np.float32)[anchor, None]
    centre = (outputs.cells[:, 1:].astype(np.float32) + 0.5 + outputs.offsets[:, :2]) * stride
    growth = np.exp(np.clip(outputs.offsets[:, 2:], -LOG_SIZE_LIMIT, LOG_SIZE_LIMIT))
    return boxes.from_centres(centre, np.array(info.anchors, np.float32)[anchor] * growth)


def scores_of(outputs: Outputs) -> np.ndarray:
    """Return each candidate's objectness times the chance of its best class."""
    chances = 1 / (1 + np.exp(-np.maximum(outputs.logits, -50)))
    return chances[:, 0] * chances[:, 1:].max(axis=1)
