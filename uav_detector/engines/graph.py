"""Rewriting the exported graph for a runtime."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from uav_detector.detection.engine import SPARE_ROWS
from uav_detector.engines.model_file import IMAGE

FLOOR = "floor"  # the input that `with_floor` adds


def constants(graph: onnx.GraphProto) -> dict[str, np.ndarray]:
    """Return the tensors whose values the file holds."""
    values = {weight.name: numpy_helper.to_array(weight) for weight in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant":
            values[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)
        elif node.op_type == "Identity" and node.input[0] in values:  # equal ones are stored once
            values[node.output[0]] = values[node.input[0]]
    return values


def image_dimensions(graph: onnx.GraphProto) -> list[onnx.TensorShapeProto.Dimension]:
    """Return the input's batch, height, width and channels, which may be set."""
    image = next(value for value in graph.input if value.name == IMAGE)
    return list(image.type.tensor_type.shape.dim)


def with_floor(model: onnx.ModelProto) -> None:
    """Make K follow the frame, in place: on a CPU, embedding empty rows is a fifth of the work."""
    graph = model.graph
    place, top = next((i, node) for i, node in enumerate(graph.node) if node.op_type == "TopK")
    graph.input.append(helper.make_tensor_value_info(FLOOR, TensorProto.FLOAT, []))
    graph.initializer.append(numpy_helper.from_array(np.array(SPARE_ROWS, np.int64), "floor:spare"))
    counting = [
        helper.make_node("Sigmoid", top.input[:1], ["floor:objectness"]),
        helper.make_node("GreaterOrEqual", ["floor:objectness", FLOOR], ["floor:passes"]),
        helper.make_node("Cast", ["floor:passes"], ["floor:ones"], to=TensorProto.INT64),
        helper.make_node("ReduceSum", ["floor:ones"], ["floor:count"]),
        helper.make_node("Add", ["floor:count", "floor:spare"], ["floor:wanted"]),
        helper.make_node("Min", ["floor:wanted", top.input[1]], ["floor:k"]),
    ]
    top.input[1] = "floor:k"
    for node in reversed(counting):
        graph.node.insert(place, node)
    for output in graph.output:
        output.type.tensor_type.ClearField("shape")
    del graph.value_info[:]


def runs_in_half(name: str) -> bool:
    """Tell by its name whether a node may run in FP16.

    The rest rank candidates, form sampling positions, sum squares to normalise, or weigh positions
    by shares too small for FP16.
    """
    return name.startswith("/trunk/") and "/attention" not in name and "/norm" not in name


def with_input_shape(content: bytes, shape: Sequence[int]) -> onnx.ModelProto:
    """Return the model with a static batch, height, width and channels."""
    model = onnx.load_model_from_string(content)
    for dimension, length in zip(image_dimensions(model.graph), shape):
        dimension.dim_value = length
    del model.graph.value_info[:]
    return model


def with_half_trunk(model: onnx.ModelProto) -> onnx.ModelProto:
    """Return the model with its trunk written in FP16, for builders that have no FP16 flag."""
    model = onnx.shape_inference.infer_shapes(model)
    graph = model.graph
    floats = {v.name for v in graph.value_info if v.type.tensor_type.elem_type == TensorProto.FLOAT}
    weights = {w.name: w for w in graph.initializer if w.data_type == TensorProto.FLOAT}
    half: set[str] = set()
    converted: dict[str, str] = {}
    nodes: list[onnx.NodeProto] = []

    def convert(name: str) -> str:
        if name not in converted:
            converted[name] = new = f"{name}:converted"
            if name in weights:
                values = numpy_helper.to_array(weights[name]).astype(np.float16)
                graph.initializer.append(numpy_helper.from_array(values, new))
            else:
                to = TensorProto.FLOAT if name in half else TensorProto.FLOAT16
                nodes.append(helper.make_node("Cast", [name], [new], new, to=to))
        return converted[name]

    for node in graph.node:
        in_half = runs_in_half(node.name) and node.op_type not in ("Constant", "Cast")
        # Resize's later inputs are its scales, which ONNX wants in FP32.
        for index, name in enumerate(node.input[:1] if node.op_type == "Resize" else node.input):
            if (name in floats or name in weights) and (name in half) != in_half:
                node.input[index] = convert(name)
        if in_half:
            half.update(floats.intersection(node.output))
        nodes.append(node)

    used = {name for node in nodes for name in node.input}
    kept = [weight for weight in graph.initializer if weight.name in used]
    rewritten = helper.make_graph(nodes, graph.name, graph.input, graph.output, kept)
    return helper.make_model(
        rewritten, opset_imports=model.opset_import, ir_version=model.ir_version
    )
