"""What every rewriting of an ONNX graph needs."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


class Nodes:
    """Makes nodes, which gather in `made`. Arrays among their inputs are stored in the graph."""

    def __init__(self, graph: onnx.GraphProto, prefix: str) -> None:
        self._graph, self._numbers, self.prefix = graph, count(), prefix
        self.made: list[onnx.NodeProto] = []

    def add(
        self, operator: str, *inputs: str | np.ndarray, output: str = "", **attributes: Any
    ) -> str:
        """Make a node, and return the name of its output."""
        name = f"{self.prefix}:{operator}{next(self._numbers)}"
        names = [one if isinstance(one, str) else self._stored(one) for one in inputs]
        self.made.append(helper.make_node(operator, names, [output or name], name, **attributes))
        return output or name

    def _stored(self, array: np.ndarray) -> str:
        name = f"{self.prefix}:{next(self._numbers)}"
        self._graph.initializer.append(numpy_helper.from_array(array, name))
        return name


def attribute(node: onnx.NodeProto, name: str) -> Any:
    """Return the value of a node's attribute, or None."""
    return next((helper.get_attribute_value(a) for a in node.attribute if a.name == name), None)


def ancestors(graph: onnx.GraphProto, tensors: Iterable[str]) -> list[onnx.NodeProto]:
    """Return the nodes that these tensors depend on, each after those that it needs.

    The graph itself need not be in order, and Ultralytics' FP16 exports are not.
    """
    nodes, found = list(graph.node), []
    makers = {name: index for index, node in enumerate(nodes) for name in node.output}
    stack, seen = [(makers[name], False) for name in tensors if name in makers], set()
    while stack:
        index, ready = stack.pop()
        if ready:
            found.append(nodes[index])
        elif index not in seen:
            seen.add(index)
            needed = [(makers[name], False) for name in nodes[index].input if name in makers]
            stack += [(index, True), *reversed(needed)]
    return found


def set_nodes(graph: onnx.GraphProto, nodes: Iterable[onnx.NodeProto]) -> None:
    """Give the graph these nodes, some of which may be its own."""
    copies = onnx.GraphProto(node=nodes)
    del graph.node[:], graph.value_info[:]
    graph.node.extend(copies.node)


def prune(graph: onnx.GraphProto) -> None:
    """Drop the nodes and the weights that no output depends on."""
    set_nodes(graph, ancestors(graph, (output.name for output in graph.output)))
    used = {name for node in graph.node for name in node.input}
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in used:
            del graph.initializer[index]
