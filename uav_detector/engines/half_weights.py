"""Weights that a model file stores in FP16, at half the size, and that runtimes get in FP32."""

from __future__ import annotations

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_SUFFIX = ":stored"


def _filters(graph: onnx.GraphProto) -> list[TensorProto]:
    return [w for w in graph.initializer if w.data_type == TensorProto.FLOAT and len(w.dims) > 1]


def _convert(weight: TensorProto, name: str, kind: type) -> None:
    weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight).astype(kind), name))


def round_weights(graph: onnx.GraphProto) -> None:
    """Round the filters to FP16, in place, so that `narrow` can store them so."""
    for weight in _filters(graph):
        for kind in (np.float16, np.float32):
            _convert(weight, weight.name, kind)


def narrow(graph: onnx.GraphProto) -> None:
    """Store in FP16, behind a Cast, each filter that loses nothing by it."""
    for weight in _filters(graph):
        name, values = weight.name, numpy_helper.to_array(weight)
        if np.array_equal(values, values.astype(np.float16)):
            _convert(weight, name + _SUFFIX, np.float16)
            graph.node.insert(
                0, helper.make_node("Cast", [weight.name], [name], to=TensorProto.FLOAT)
            )


def widen(graph: onnx.GraphProto) -> None:
    """Undo `narrow`: TensorRT 8.5 takes a convolution's weights only as they stand in the file."""
    stored = {weight.name: weight for weight in graph.initializer if weight.name.endswith(_SUFFIX)}
    for place, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "Cast" and stored.keys() & node.input:
            _convert(stored.pop(node.input[0]), node.output[0], np.float32)
            del graph.node[place]
