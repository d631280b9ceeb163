"""Building, caching and running one graph on TensorRT, with pycuda."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pycuda.driver as cuda
import tensorrt as trt

from uav_detector.core.errors import EngineError
from uav_detector.core.storage import locked
from uav_detector.engines.cache import CacheEntry
from uav_detector.engines.cuda_graph import CudaGraph
from uav_detector.engines.graph import with_input_shape
from uav_detector.engines.tensorrt_builder import Log, build_plan, new_builder, use_timings

_OLDEST = (8, 5)
# `trt.nptype` raises on TensorRT 8.5 with NumPy 1.24.
_NUMPY_TYPES = {"FLOAT": np.float32, "INT32": np.int32, "UINT8": np.uint8}
_log = logging.getLogger(__name__)


class _Buffer(NamedTuple):
    host: np.ndarray  # page-locked
    device: Any


class TensorRtRunner:
    """Holds one FP16 engine, built or cached. Any one thread at a time may use it."""

    def __init__(self, content: bytes, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        if tuple(int(part) for part in trt.__version__.split(".")[:2]) < _OLDEST:
            raise EngineError(f"TensorRT {trt.__version__} is too old; install 8.5 or later")
        self._content, self._inputs, self._outputs = content, inputs, outputs
        self._buffers: dict[str, _Buffer] = {}
        self._engine: Any = None
        self._execution: Any = None
        self._graph: CudaGraph | None = None
        self._log = Log(trt)
        with _cuda_errors():
            cuda.init()
            device = cuda.Device(0)
            self._gpu = (device.name(), device.compute_capability())
            # TensorRT works in the primary context; `pycuda.autoinit` would make another.
            self._context = device.retain_primary_context()
        self.name = f"TensorRT {trt.__version__} (FP16, {self._gpu[0]})"
        with self._current():
            self._stream = cuda.Stream()
            try:
                self._runtime = trt.Runtime(self._log.logger)
            except TypeError as error:  # how the bindings report a null runtime
                raise self._log.failure("start") from error

    @contextmanager
    def _current(self) -> Iterator[None]:
        """Push the context for this thread. One left pushed would abort the process at exit."""
        with _cuda_errors():
            self._context.push()
            try:
                yield
            finally:
                self._context.pop()

    @property
    def is_captured(self) -> bool:
        """Whether the loaded engine runs as a CUDA graph."""
        return self._graph is not None

    def _entry(self, shape: Sequence[int]) -> CacheEntry:
        digest = hashlib.sha256(self._content).hexdigest()
        return CacheEntry("engine", digest, tuple(shape), "fp16", trt.__version__, self._gpu)

    def is_built(self, shape: Sequence[int]) -> bool:
        """Tell whether `load` would return at once."""
        return self._entry(shape).read() is not None

    def load(self, shape: Sequence[int], verify: Callable[[], object]) -> None:
        """Get ready for a first input of this shape. A new engine is kept if `verify` returns."""
        entry = self._entry(shape)
        with self._current(), locked(entry.path.parent):  # one builder at a time
            self._unload()
            plan = entry.read()
            if not (plan and self._load(plan)):
                entry.write(self._build(shape, verify))
        _log.info("Loaded the engine %s", entry.path)

    def _load(self, plan: bytes) -> bool:
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        if self._engine is not None:
            self._bind()
            self._capture()
        return self._engine is not None

    def _build(self, shape: Sequence[int], verify: Callable[[], object]) -> bytes:
        _log.warning("Building a %dx%d engine; no detections until it is done", *shape[2:0:-1])
        builder, config = new_builder(trt, self._log)
        stored = CacheEntry("timings", trt.__version__, self._gpu)
        timings = use_timings(config, stored.read() or b"")
        plan = build_plan(trt, self._log, builder, config, with_input_shape(self._content, shape))
        if not self._load(plan):
            raise self._log.failure("load the engine that it built")
        verify()
        if timings is not None:
            stored.write(bytes(timings.serialize()))
        return plan

    def _bind(self) -> None:
        self._execution = self._engine.create_execution_context()
        if self._execution is None:
            raise self._log.failure("create an execution context")
        for name in (*self._inputs, *self._outputs):
            dtype = _NUMPY_TYPES[self._engine.get_tensor_dtype(name).name]
            host = cuda.pagelocked_empty(tuple(self._engine.get_tensor_shape(name)), dtype)
            host.fill(0)
            self._buffers[name] = _Buffer(host, cuda.mem_alloc(host.nbytes))
            if not self._execution.set_tensor_address(name, int(self._buffers[name].device)):
                raise self._log.failure(f"bind the tensor {name}")

    def _capture(self) -> None:
        """Record a run, as launching its hundreds of kernels one by one costs a slow CPU dear."""
        self._enqueue()  # TensorRT sets itself up in the first, which cannot be recorded
        self._stream.synchronize()
        try:
            self._graph = CudaGraph(self._stream.handle, self._enqueue)
        except (EngineError, cuda.Error) as error:  # as when a shape depends on the data
            _log.warning("Running without a CUDA graph: %s", error)

    def _enqueue(self) -> None:
        for host, device in (self._buffers[name] for name in self._inputs):
            cuda.memcpy_htod_async(device, host, self._stream)
        if not self._execution.execute_async_v3(self._stream.handle):
            raise self._log.failure("run the engine")
        for host, device in (self._buffers[name] for name in self._outputs):
            cuda.memcpy_dtoh_async(host, device, self._stream)

    def run(self, *arrays: np.ndarray) -> list[np.ndarray]:
        """Return the outputs for these inputs. The next run writes over them."""
        for name, array in zip(self._inputs, arrays):
            np.copyto(self._buffers[name].host, array)
        with self._current():
            (self._graph.launch if self._graph else self._enqueue)()
            self._stream.synchronize()
        return [self._buffers[name].host for name in self._outputs]

    def _unload(self) -> None:
        if self._graph:
            self._graph.close()
        self._graph = self._execution = self._engine = None
        while self._buffers:
            self._buffers.popitem()[1].device.free()

    def close(self) -> None:
        """Free the GPU's memory."""
        with self._current():
            self._unload()
            self._runtime = self._stream = None


@contextmanager
def _cuda_errors() -> Iterator[None]:
    try:
        yield
    except cuda.Error as error:
        raise EngineError(
            f"CUDA failed ({error}); check the GPU and its driver, or choose the onnxruntime engine"
        ) from error
