"""Rewriting an Ultralytics graph to take our input, and to give a row for each candidate."""

from __future__ import annotations

import numpy as np
import onnx
from onnx import TensorProto, helper

from uav_detector.detection.engine import YoloOutputs
from uav_detector.engines.editing import Nodes, ancestors, prune
from uav_detector.engines.graph import constants
from uav_detector.engines.model_file import IMAGE

_USUAL_IOU, _NO_NMS = 0.7, 1.0  # the first is the default of Ultralytics' `predict`
_OLDEST_OPSET, _NEWEST_OPSET, _NEWEST_IR = 11, 17, 8
_ROW = 6  # two corners, a score and a class
_RGB, _GREY = np.eye(3)[::-1], np.array([[0.114, 0.587, 0.299]])  # of blue, green and red
_NEWER_ATTRIBUTES = {"num_outputs", "antialias", "keep_aspect_ratio_policy", "saturate"}
_NEWER_ATTRIBUTES |= {"noop_with_empty_axes", "round_mode"}


def adapt(model: onnx.ModelProto, classes: int, channels: int) -> float:
    """Rewrite the model in place, and return the IoU at which its boxes are to be suppressed."""
    graph, nodes = model.graph, Nodes(model.graph, "yolo")
    _lower_opset(model)
    _take_frames(graph, channels)
    [output] = graph.output
    shape = [length.dim_value for length in output.type.tensor_type.shape.dim]
    selects = any(node.op_type in ("TopK", "NonMaxSuppression") for node in graph.node)
    if len(shape) != 3:
        raise ValueError(f"its output has {len(shape)} axes, not 3")
    if not selects and shape[1] in (0, 4 + classes) and shape[2] != _ROW:
        rows, iou = _rows(nodes, output.name, classes, centred=True), _USUAL_IOU
    elif selects and (head := _head(graph)):
        rows, iou = _rows(nodes, head[0], classes, centred=head[1]), _stored_iou(graph)
    elif shape[2] == _ROW:
        rows, iou = nodes.add("Cast", output.name, to=TensorProto.FLOAT), _NO_NMS
    else:
        raise ValueError(f"its output is neither 1x{4 + classes}xN nor 1xNx{_ROW}")
    [name] = YoloOutputs._fields
    nodes.add("Reshape", rows, np.array([-1, _ROW], np.int64), output=name)
    graph.node.extend(nodes.made)
    output.CopyFrom(helper.make_tensor_value_info(name, TensorProto.FLOAT, ["candidates", _ROW]))
    prune(graph)
    _name_trunk(graph)
    return iou


def _lower_opset(model: onnx.ModelProto) -> None:
    """Write it in opset 17 at most: from 18, TensorRT 8.5 silently reduces over every axis."""
    opset = next((one for one in model.opset_import if one.domain in ("", "ai.onnx")), None)
    if opset is None or opset.version < _OLDEST_OPSET:
        raise ValueError(f"its opset is below {_OLDEST_OPSET}")
    opset.version = min(opset.version, _NEWEST_OPSET)
    model.ir_version = min(model.ir_version, _NEWEST_IR)
    values = constants(model.graph)
    for node in model.graph.node:
        kept = [one for one in node.attribute if one.name not in _NEWER_ATTRIBUTES]
        if node.op_type.startswith("Reduce") and node.op_type != "ReduceSum" and node.input[1:]:
            kept.append(helper.make_attribute("axes", values[node.input.pop()].ravel().tolist()))
        node.ClearField("attribute")
        node.attribute.extend(kept)


def _take_frames(graph: onnx.GraphProto, channels: int) -> None:
    """Put uint8 BGR with the channels last in front of its RGB planes from 0 to 1."""
    [theirs], nodes = graph.input, Nodes(graph, "input")
    tensor = theirs.type.tensor_type
    if tensor.elem_type not in (TensorProto.FLOAT, TensorProto.FLOAT16):
        raise ValueError("its input is not in floats")
    planes = nodes.add("Cast", IMAGE, to=TensorProto.FLOAT)
    planes = nodes.add("Transpose", planes, perm=(0, 3, 1, 2))
    mixing = (_RGB if channels == 3 else _GREY)[..., None, None] / 255
    planes = nodes.add("Conv", planes, mixing.astype(np.float32), kernel_shape=(1, 1))
    if tensor.elem_type != TensorProto.FLOAT:
        planes = nodes.add("Cast", planes, to=tensor.elem_type)
    for node in graph.node:
        node.input[:] = [planes if name == theirs.name else name for name in node.input]
    for node in reversed(nodes.made):
        graph.node.insert(0, node)
    sides = [side.dim_value or name for side, name in zip(tensor.shape.dim[2:], "HW")]
    theirs.CopyFrom(helper.make_tensor_value_info(IMAGE, TensorProto.UINT8, [1, *sides, 3]))


def _head(graph: onnx.GraphProto) -> tuple[str, bool] | None:
    """Return the tensor of all candidates, and whether its boxes are centres and sizes.

    What follows it keeps 300 boxes above a fixed score, by operators that TensorRT runs poorly, so
    it is better cut off. An NMS across classes is left in, as ours is within each.
    """
    makers = {name: node for node in graph.node for name in node.output}

    def maker(node: onnx.NodeProto | None, index: int, *operators: str) -> onnx.NodeProto | None:
        found = makers.get(node.input[index]) if node and index < len(node.input) else None
        if found and found.op_type == "Cast":
            found = makers.get(found.input[0])
        return found if found and found.op_type in operators else None

    for node in graph.node:
        if node.op_type == "NonMaxSuppression" and not any(
            earlier.op_type == "ArgMax" for earlier in ancestors(graph, node.input[:1])
        ):
            return None
    for node in reversed(graph.node):
        halves = maker(maker(node, 0, "Mul"), 0, "Concat")
        if node.op_type == "Concat" and halves and maker(node, 1, "Sigmoid"):
            return node.output[0], not maker(halves, 0, "Sub")
    return None


def _stored_iou(graph: onnx.GraphProto) -> float:
    for node in graph.node:
        if node.op_type == "NonMaxSuppression":
            return float(np.clip(constants(graph)[node.input[3]].item(), 0.01, 1))
    return _NO_NMS


def _rows(nodes: Nodes, head: str, classes: int, centred: bool) -> str:
    """Turn (1, 4 + classes, N) into (1, N, 6), so that the CPU need not search the classes."""
    head = nodes.add("Cast", head, to=TensorProto.FLOAT)
    low, high, chances = (
        nodes.add("Slice", head, *np.array([[start], [end], [1]], np.int64))
        for start, end in ((0, 2), (2, 4), (4, 4 + classes))
    )
    if centred:
        half = nodes.add("Mul", high, np.array(0.5, np.float32))
        low, high = nodes.add("Sub", low, half), nodes.add("Add", low, half)
    best = nodes.add("ReduceMax", chances, axes=[1])
    index = nodes.add("Cast", nodes.add("ArgMax", chances, axis=1), to=TensorProto.FLOAT)
    columns = nodes.add("Concat", low, high, best, index, axis=1)
    return nodes.add("Transpose", columns, perm=(0, 2, 1))


def _name_trunk(graph: onnx.GraphProto) -> None:
    """Name the nodes for `graph.runs_in_half`: boxes are formed in FP32, from `dfl` on."""
    learnt = [n.output[0] for n in graph.node if n.op_type == "Conv" and "/dfl/" not in n.name]
    trunk = {node.output[0] for node in ancestors(graph, learnt)}
    for index, node in enumerate(graph.node):
        node.name = f"/{'trunk' if node.output[0] in trunk else 'head'}/{node.op_type}_{index}"
