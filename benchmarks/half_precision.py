"""A simulation of FP16: the weights and outputs of each layer that TensorRT may so run are rounded.

`python benchmarks/half_precision.py VAL [MODEL]`. Sums within a layer stay in FP32.
"""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from common import command
from onnx import TensorProto, helper, numpy_helper

from uav_detector.core import frames
from uav_detector.core.shipped import model_path
from uav_detector.detection.decoding import decode_boxes, scores_of
from uav_detector.detection.engine import GIVEN_BOXES
from uav_detector.detection.settings import DetectorSettings
from uav_detector.engines.choice import open_engine
from uav_detector.engines.graph import runs_in_half
from uav_detector.engines.model_file import read_model
from uav_detector.engines.settings import ModelSettings
from uav_detector.io.sources import read_dataset

_ARITHMETIC = ("Conv", "MatMul", "Add", "Sub", "Mul", "Div", "Erf", "Concat")


def _rounded(model: onnx.ModelProto) -> onnx.ModelProto:
    graph, nodes = model.graph, []
    weights = {name for node in graph.node if runs_in_half(node.name) for name in node.input}
    for weight in graph.initializer:
        if weight.name in weights and weight.data_type == TensorProto.FLOAT:
            values = numpy_helper.to_array(weight).astype(np.float16).astype(np.float32)
            weight.CopyFrom(numpy_helper.from_array(values, weight.name))
    for node in graph.node:
        nodes.append(node)
        if runs_in_half(node.name) and node.op_type in _ARITHMETIC:
            name, node.output[0] = node.output[0], f"{node.output[0]}:full"
            nodes += [
                helper.make_node(
                    "Cast", [f"{name}:full"], [f"{name}:half"], to=TensorProto.FLOAT16
                ),
                helper.make_node("Cast", [f"{name}:half"], [name], to=TensorProto.FLOAT),
            ]
    del graph.node[:]
    graph.node.extend(nodes)
    return model


def _movements(paths: list[Path], dataset: Path, long_side: int) -> np.ndarray:
    """Return how far each candidate's furthest edge moves, in every 24th picture."""
    engines, moved = [open_engine(ModelSettings(str(p), "onnxruntime", False)) for p in paths], []
    for frame in read_dataset(dataset, "val")[::24]:
        image = frames.as_input(frame.load(), long_side)
        full, half = (e.run(image, np.ones((GIVEN_BOXES, 4), np.float32), 0.1) for e in engines)
        passes = scores_of(full) >= DetectorSettings().min_score
        rows, twins = np.nonzero((full.cells[:, None] == half.cells).all(axis=2) & passes[:, None])
        gap = decode_boxes(full, engines[0].info)[rows] - decode_boxes(half, engines[0].info)[twins]
        moved.append(abs(np.hstack([gap[:, :2], gap[:, :2] + gap[:, 2:]])).max(axis=1))
    return np.concatenate(moved)


def main(dataset: str, model: str = "") -> None:
    """Print how far boxes move, and the class AP50 in FP32 and in simulated FP16."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [model_path(model), Path(folder, "rounded.onnx")]
        onnx.save(_rounded(onnx.load_model_from_string(read_model(paths[0]).content)), paths[1])
        for long_side in (1216, 1920):
            moved = _movements(paths, Path(dataset), long_side)
            spread = np.percentile(moved, (50, 99, 100)).round(3)
            print(f"at {long_side} px, {len(moved)} boxes move by (median, 99%, most) {spread} px")
        for name, path in zip(("FP32", "FP16"), paths):
            scores = json.loads(
                command("evaluate", dataset, "--model", path, "--no-int8", "--json")
            )
            print(
                name, "class AP50", scores["class"]["ap50"], "sub-class", scores["subclass"]["ap50"]
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
