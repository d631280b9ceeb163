"""What a model file keeps of its own behaviour: reference outputs, and ranges for INT8."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import onnx
from onnx import helper

from uav_detector.core import frames
from uav_detector.core.errors import UserError
from uav_detector.detection.engine import GIVEN_BOXES
from uav_detector.engines.int8 import integer_tensors
from uav_detector.engines.model_file import BOXES, IMAGE, ModelFile, write_model
from uav_detector.engines.onnx_engine import OnnxEngine, open_session
from uav_detector.engines.reference import reference_outputs

_LEVEL = 0.75  # this share of the pictures stays within a range; a rare peak is better cut off


def write_calibrated(
    path: Path, model: ModelFile, ranges: Mapping[str, tuple[float, float]]
) -> None:
    """Write the model with these ranges, and with its reference outputs."""
    reference = reference_outputs(OnnxEngine(model, int8=False))
    graph = onnx.load_model_from_string(model.content)
    write_model(path, graph, model.info, ranges, reference if len(reference.cells) else None)


def measure_ranges(
    model: ModelFile, pictures: Iterable[np.ndarray]
) -> dict[str, tuple[float, float]]:
    """Run BGR frames in floats, and return each tensor's usual least and greatest value."""
    probed = onnx.load_model_from_string(model.content)
    names = integer_tensors(probed.graph)
    ends = [(name, operator) for name in names for operator in ("ReduceMin", "ReduceMax")]
    del probed.graph.output[:]
    for name, operator in ends:
        probed.graph.node.append(helper.make_node(operator, [name], [name + operator], keepdims=0))
        probed.graph.output.add().name = name + operator
    session, long_side, seen = open_session(probed), model.info.long_side, []
    for picture in pictures:
        image, given = frames.as_input(picture, long_side), np.ones((GIVEN_BOXES, 4), np.float32)
        seen.append(np.reshape(session.run(None, {IMAGE: image[None], BOXES: given}), (-1, 2)))
    if not seen:
        raise UserError("there is no readable frame to measure; check the source")
    outwards = np.array([-1, 1])
    bounds = np.quantile(seen * outwards, _LEVEL, axis=0) * outwards
    return {name: (low, high) for name, (low, high) in zip(names, bounds.round(4).tolist())}
