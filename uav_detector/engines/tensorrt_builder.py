"""From ONNX to a serialised FP16 engine, on TensorRT 8.5 to 11.

`trt` is the `tensorrt` module. It reports failure by `None` or `False`, and says why in its log.
"""

from __future__ import annotations

import logging
from collections import deque
from typing import Any

import onnx

from uav_detector.core.errors import EngineError
from uav_detector.engines.graph import runs_in_half, with_half_trunk
from uav_detector.engines.pointwise import with_convolved_rows, with_planar_perceptrons

_WORKSPACE_BYTES = 1 << 30  # the Xavier NX's 8 GB are shared with everything else
_log = logging.getLogger(__name__)


class Log:
    """A TensorRT logger whose latest errors go into our exceptions."""

    def __init__(self, trt: Any) -> None:
        errors: deque[str] = deque(maxlen=4)

        class Keeper(trt.ILogger):
            def log(self, severity: Any, message: str) -> None:
                if int(severity) <= int(trt.ILogger.Severity.ERROR):
                    errors.append(" ".join(message.split()))

        self._errors = errors
        self.logger = Keeper()

    def failure(self, action: str, *details: str) -> EngineError:
        """Return the error to raise when TensorRT could not do `action`."""
        reasons = "; ".join([*details, *self._errors]) or "it gave no reason"
        self._errors.clear()
        return EngineError(
            f"TensorRT could not {action} ({reasons}); check the GPU and its free memory, "
            "or choose the onnxruntime engine"
        )


def new_builder(trt: Any, log: Log) -> tuple[Any, Any]:
    """Return a builder and its configuration."""
    try:
        builder = trt.Builder(log.logger)
    except TypeError as error:  # how the bindings report a null builder
        raise log.failure("start") from error
    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
    return builder, config


def use_timings(config: Any, stored: bytes) -> Any:
    """Give a build the kernels' timings from earlier ones, and return the cache that it adds to."""
    for content in (stored, b""):  # TensorRT refuses those of another driver
        timings = config.create_timing_cache(content)
        if timings is not None and config.set_timing_cache(timings, False):
            return timings
    return None


def build_plan(trt: Any, log: Log, builder: Any, config: Any, model: onnx.ModelProto) -> bytes:
    """Return the serialised engine of a model whose shapes are static. It is rewritten in place."""
    with_planar_perceptrons(model.graph)
    with_convolved_rows(model.graph)
    has_half_flag = hasattr(trt.BuilderFlag, "FP16")
    if not has_half_flag:
        model = with_half_trunk(model)
    explicit_batch = getattr(trt.NetworkDefinitionCreationFlag, "EXPLICIT_BATCH", None)
    network = builder.create_network(0 if explicit_batch is None else 1 << int(explicit_batch))
    parser = trt.OnnxParser(network, log.logger)
    if not parser.parse(model.SerializeToString()):
        reasons = (parser.get_error(index).desc() for index in range(parser.num_errors))
        raise log.failure("parse the model", *reasons)
    if has_half_flag:
        config.set_flag(trt.BuilderFlag.FP16)
        config.set_flag(trt.BuilderFlag.OBEY_PRECISION_CONSTRAINTS)
        _pin_full_precision(trt, network)
    every, lean = config.get_tactic_sources(), _lean_tactics(trt, config, model)
    config.set_tactic_sources(lean)
    plan = builder.build_serialized_network(network, config)
    if plan is None and lean != every:
        _log.warning("%s", log.failure("build without cuBLAS and cuDNN, so it tries with them"))
        config.set_tactic_sources(every)
        plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise log.failure("build the engine")
    return bytes(plan)


def _lean_tactics(trt: Any, config: Any, model: onnx.ModelProto) -> int:
    """Return the tactic sources without cuDNN and, unless attention needs it, cuBLAS.

    TensorRT 8 would load both into the Jetson's shared memory, and time their kernels as well.
    """
    multiplies = any(node.op_type in ("MatMul", "Gemm") for node in model.graph.node)
    unwanted = ("CUDNN",) if multiplies else ("CUDNN", "CUBLAS", "CUBLAS_LT")
    known = [name for name in unwanted if hasattr(trt.TacticSource, name)]
    bits = sum(1 << int(getattr(trt.TacticSource, name)) for name in known)
    return int(config.get_tactic_sources()) & ~bits


def _pin_full_precision(trt: Any, network: Any) -> None:
    """Pin each float layer that needs it. Constants and integer layers take no precision."""
    for index in range(network.num_layers):
        layer = network.get_layer(index)
        if runs_in_half(layer.name) or not layer.num_inputs:
            continue
        ends = (layer.get_input(0), layer.get_output(0))
        if all(end is not None and end.dtype == trt.DataType.FLOAT for end in ends):
            layer.precision = trt.DataType.FLOAT
            layer.set_output_type(0, trt.DataType.FLOAT)
