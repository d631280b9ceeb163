"""Rewriting linear layers as 1x1 convolutions.

TensorRT then needs no cuBLAS, and ONNX Runtime keeps wide layers in its blocked layout.
"""

from __future__ import annotations

from collections import Counter

import numpy as np
import onnx

from uav_detector.engines.editing import Nodes, attribute, prune, set_nodes
from uav_detector.engines.graph import constants

_TO_PLANES = [0, 3, 1, 2]
_ELEMENTWISE = ("Div", "Erf", "Add", "Mul")  # what GELU is written in


def _convolution(nodes: Nodes, planes: str, weight: np.ndarray, *bias: np.ndarray) -> str:
    filters = np.ascontiguousarray(weight.T)[..., None, None]
    return nodes.add("Conv", planes, filters, *bias, kernel_shape=(1, 1))


def with_planar_perceptrons(graph: onnx.GraphProto, narrowest: int = 0) -> None:
    """Rewrite ConvNeXt's perceptrons, of at least this width, to run with the channels first."""
    values, nodes = constants(graph), Nodes(graph, "")
    readers = Counter(name for node in graph.node for name in node.input)
    biases = {
        name: values[other]
        for node in graph.node
        if node.op_type == "Add"
        for name, other in (node.input, node.input[::-1])
        if other in values and readers[name] == 1
    }
    twins: dict[str, str] = {}  # of tensors with the channels last
    biased: dict[str, str] = {}
    for node in graph.node:
        nodes.prefix, name = node.name, node.output[0]
        varying = [one for one in node.input if one not in values or values[one].size > 1]
        weight = values.get(node.input[1]) if node.op_type == "MatMul" else None
        if weight is not None and name in biases and "/blocks." in node.name:
            if min(weight.shape) >= narrowest:
                source = node.input[0]
                planes = twins.get(source) or nodes.add("Transpose", source, perm=_TO_PLANES)
                biased[name] = _convolution(nodes, planes, weight, biases[name])
        elif sums := biased.keys() & node.input:
            twins[name] = biased[sums.pop()]
        elif node.op_type in _ELEMENTWISE and varying and twins.keys() >= set(varying):
            twins[name] = nodes.add(node.op_type, *(twins.get(one, one) for one in node.input))
        elif attribute(node, "perm") == _TO_PLANES and node.input[0] in twins:
            nodes.add("Identity", twins[node.input[0]], output=name)
            continue
        nodes.made.append(node)
    set_nodes(graph, nodes.made)
    prune(graph)


def with_convolved_rows(graph: onnx.GraphProto) -> None:
    """Rewrite the embedders' linear layers, whose inputs have a row for each object."""
    values, nodes = constants(graph), Nodes(graph, "")
    for node in graph.node:
        linear = node.op_type in ("MatMul", "Gemm") and all(n in values for n in node.input[1:])
        if not linear or node.name.startswith(("/trunk/", "/head/")):
            nodes.made.append(node)
            continue
        nodes.prefix, (weight, *bias) = node.name, (values[name] for name in node.input[1:])
        weight = weight.T if attribute(node, "transB") else weight
        rows = nodes.add("Reshape", node.input[0], np.array([-1, len(weight), 1, 1], np.int64))
        rows = _convolution(nodes, rows, weight, *bias)
        nodes.add("Flatten", rows, output=node.output[0])
    set_nodes(graph, nodes.made)
    prune(graph)
