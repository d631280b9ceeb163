"""Small ONNX files laid out as Ultralytics exports them, which find squares of pure colour."""

import numpy as np
import onnx
from onnx import TensorProto, helper

from uav_detector.engines.editing import Nodes

NAMES = {0: "red car", 1: "dog", 2: "person"}  # red, green and blue
SIDE, STRIDE, KEPT = 24, 8, 20


def _integers(*values):
    return np.array(values, np.int64)


def _head(nodes, centred):
    """A box round each cell, and each channel's lead over the others there as its class's logit."""
    add = nodes.add
    contrast = (1.5 * np.eye(3) - 0.5)[..., None, None] * np.full((STRIDE, STRIDE), 12 / STRIDE**2)
    weights, bias = np.float32(contrast), np.full(3, -9, np.float32)
    logits = add("Conv", "images", weights, bias, strides=(STRIDE, STRIDE))
    ones = add("ReduceMax", logits, _integers(1))
    ones = add("Add", add("Mul", ones, np.float32([0])), np.float32([1]))
    counts = [add("CumSum", ones, np.array(axis)) for axis in (3, 2)]
    centres = add("Reshape", add("Concat", *counts, axis=1), _integers(1, 2, -1))
    centres, reach = add("Sub", centres, np.float32([0.5])), np.float32([SIDE / STRIDE / 2])
    low, high = add("Sub", centres, reach), add("Add", centres, reach)
    if centred:
        low, high = add("Div", add("Add", low, high), np.float32([2])), add("Sub", high, low)
    pixels = add("Mul", add("Concat", low, high, axis=1), np.float32([STRIDE]))
    return add(
        "Concat", pixels, add("Sigmoid", add("Reshape", logits, _integers(1, 3, -1))), axis=1
    )


def _selected(nodes, head, form):
    add = nodes.add
    corners, chances = (add("Slice", head, *_integers([a], [b], [1])) for a, b in ((0, 4), (4, 7)))
    scores = add("ReduceMax", chances, _integers(1))
    classes = add("Cast", add("ArgMax", chances, axis=1), to=TensorProto.FLOAT)
    rows = add("Transpose", add("Concat", corners, scores, classes, axis=1), perm=(0, 2, 1))
    if form == "end2end":
        add("TopK", add("Reshape", scores, _integers(-1)), _integers(KEPT))
        nodes.made[-1].output.append("best")
        return add("Gather", rows, "best", axis=1)
    if form == "nms":
        corners = add("Add", corners, add("Mul", classes, np.float32([4096])))
    limits = _integers(KEPT), np.float32([0.4]), np.float32([0.25])
    kept = add("NonMaxSuppression", add("Transpose", corners, perm=(0, 2, 1)), scores, *limits)
    return add("Gather", rows, add("Gather", kept, np.array(2), axis=1), axis=1)


def write_yolo(path, form="raw", shape=(1, 3, 160, 160), **metadata):
    """`form` is raw, end2end, nms or agnostic. Metadata that is None is left out."""
    graph = onnx.GraphProto(name="main_graph")
    nodes = Nodes(graph, "/model")
    output = _head(nodes, centred=form == "raw")
    if form != "raw":
        output = _selected(nodes, output, form)
    nodes.add("Identity", output, output="output0")
    graph.node.extend(nodes.made)
    graph.input.append(helper.make_tensor_value_info("images", TensorProto.FLOAT, shape))
    lengths = (1, 7, "anchors") if form == "raw" else (1, "kept", 6)
    graph.output.append(helper.make_tensor_value_info("output0", TensorProto.FLOAT, lengths))
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    usual = {"description": "Ultralytics YOLO11n model", "task": "detect", "stride": 32}
    stored = {**usual, "imgsz": [160, 160], "names": NAMES, **metadata}
    helper.set_model_props(model, {k: str(v) for k, v in stored.items() if v is not None})
    onnx.save(model, path)
    return str(path)


def squares(*corners):
    """A 640x360 picture with a red, a green and a blue square, each a cell of a 160 px input."""
    image = np.full((360, 640, 3), 90, np.uint8)
    for (x, y), colour in zip(corners, 255 * np.eye(3)[::-1]):
        image[y : y + 32, x : x + 32] = colour
    return image
