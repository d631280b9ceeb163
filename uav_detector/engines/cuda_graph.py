"""A stream's work, recorded once and then launched by one call. pycuda lacks CUDA graphs."""

from __future__ import annotations

import ctypes
from collections.abc import Callable

from uav_detector.core.errors import EngineError

_THIS_THREAD = 1  # CU_STREAM_CAPTURE_MODE_THREAD_LOCAL: others may use the GPU meanwhile


class CudaGraph:
    """Needs the driver of CUDA 11.4 or later, and its context current in the calling thread."""

    def __init__(self, stream: int, enqueue: Callable[[], None]) -> None:
        self._driver = ctypes.CDLL("libcuda.so.1")
        self._stream, self._executable = ctypes.c_void_p(stream), ctypes.c_void_p()
        graph = ctypes.c_void_p()
        self._call("cuStreamBeginCapture_v2", self._stream, _THIS_THREAD)
        try:
            enqueue()
        finally:
            self._call("cuStreamEndCapture", self._stream, ctypes.pointer(graph))
        try:
            made, flags = ctypes.pointer(self._executable), ctypes.c_ulonglong(0)
            self._call("cuGraphInstantiateWithFlags", made, graph, flags)
        finally:
            self._call("cuGraphDestroy", graph)

    def launch(self) -> None:
        """Put the recorded work on the stream."""
        self._call("cuGraphLaunch", self._executable, self._stream)

    def close(self) -> None:
        """Free it."""
        self._call("cuGraphExecDestroy", self._executable)

    def _call(self, function: str, *arguments: object) -> None:
        if status := getattr(self._driver, function)(*arguments):
            raise EngineError(f"{function} gave CUDA error {status}; check the GPU and its driver")
