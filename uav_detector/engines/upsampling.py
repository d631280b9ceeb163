"""A neck's sums in a cheaper order, which ONNX Runtime does not find by itself."""

from __future__ import annotations

import numpy as np
import onnx

from uav_detector.engines.editing import Nodes, attribute, prune, set_nodes
from uav_detector.engines.graph import constants


def with_late_upsampling(graph: onnx.GraphProto) -> None:
    """Where a neck enlarges, joins and then mixes channels, mix first, on fewer cells."""
    values, nodes = constants(graph), Nodes(graph, "")
    makers = {name: node for node in graph.node for name in node.output}

    def width(name: str) -> int:
        maker = makers.get(name)
        if maker and maker.op_type == "Relu":
            return width(maker.input[0])
        return len(values.get(maker.input[1], ())) if maker and maker.op_type == "Conv" else 0

    for node in graph.node:
        joined = makers.get(node.input[0]) if node.op_type == "Conv" else None
        joins = joined and joined.op_type == "Concat" and len(joined.input) == 2
        up = makers.get(joined.input[0]) if joined and joins else None
        pointwise = attribute(node, "kernel_shape") == attribute(node, "strides") == [1, 1]
        if not (joined and up and up.op_type == "Resize" and pointwise and width(up.input[0])):
            nodes.made.append(node)
            continue
        nodes.prefix = node.name
        coarse, fine = map(np.array, np.split(values[node.input[1]], [width(up.input[0])], axis=1))
        mixed = nodes.add("Conv", up.input[0], coarse, kernel_shape=(1, 1))
        enlarged = nodes.add("Resize", mixed, *up.input[1:])
        nodes.made[-1].attribute.extend(up.attribute)
        rest = nodes.add("Conv", joined.input[1], fine, *node.input[2:], kernel_shape=(1, 1))
        nodes.add("Add", rest, enlarged, output=node.output[0])
    set_nodes(graph, nodes.made)
    prune(graph)
