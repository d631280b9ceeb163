"""A stand-in for `pycuda.driver`. Work needs a pushed context and waits for a synchronise."""

import threading
from types import SimpleNamespace

import numpy as np


class FakeCuda:
    class Error(Exception):
        pass

    def __init__(self):
        self.gpu, self.present = "Xavier", True
        self.memory, self.queue, self._page_locked = {}, [], []
        self.graphs, self.launches, self.can_capture = {}, 0, True
        self._thread = threading.local()

    @property
    def depth(self):
        return getattr(self._thread, "depth", 0)

    def require_context(self):
        if not self.depth:
            raise self.Error("invalid device context")

    def init(self):
        if not self.present:
            raise self.Error("cuInit failed: no CUDA-capable device is detected")

    def Device(self, index):
        context = SimpleNamespace(push=lambda: self._move(1), pop=lambda: self._move(-1))
        return SimpleNamespace(
            name=lambda: self.gpu,
            compute_capability=lambda: (7, 2),
            retain_primary_context=lambda: context,
        )

    def _move(self, step):
        self._thread.depth = self.depth + step

    def Stream(self):
        self.require_context()
        return SimpleNamespace(handle=1, synchronize=self._synchronize)

    def _synchronize(self):
        self.require_context()
        while self.queue:
            self.queue.pop(0)()

    def driver(self, library):
        """What `ctypes.CDLL` gives: the graph calls, which return 0 or an error's number."""
        assert library == "libcuda.so.1"

        def begin(stream, mode):
            self.require_context()
            assert (stream.value, mode, self.queue) == (1, 1, [])
            return 0

        def end(stream, graph):
            work, self.queue = self.queue, []
            return keep(graph, work) if self.can_capture else 901

        def keep(pointer, work):
            pointer.contents.value = id(work)
            self.graphs[id(work)] = work
            return 0

        def launch(executable, stream):
            self.require_context()
            self.queue += self.graphs[executable.value]
            self.launches += 1
            return 0

        def destroy(handle):
            del self.graphs[handle.value]
            return 0

        return SimpleNamespace(
            cuStreamBeginCapture_v2=begin,
            cuStreamEndCapture=end,
            cuGraphInstantiateWithFlags=lambda made, graph, _: keep(
                made, [*self.graphs[graph.value]]
            ),
            cuGraphLaunch=launch,
            cuGraphDestroy=destroy,
            cuGraphExecDestroy=destroy,
        )

    def pagelocked_empty(self, shape, dtype):
        self.require_context()
        self._page_locked.append(np.zeros(shape, dtype))
        return self._page_locked[-1]

    def mem_alloc(self, size):
        self.require_context()
        allocation = _Allocation(self)
        self.memory[int(allocation)] = np.zeros(size, np.uint8)
        return allocation

    def memcpy_htod_async(self, device, host, stream):
        self._copy(self.memory[int(device)], self._bytes(host))

    def memcpy_dtoh_async(self, host, device, stream):
        self._copy(self._bytes(host), self.memory[int(device)])

    def _bytes(self, host):
        assert any(host is buffer for buffer in self._page_locked)
        return host.reshape(-1).view(np.uint8)

    def _copy(self, target, source):
        self.require_context()
        self.queue.append(lambda: np.copyto(target, source))


class _Allocation:
    def __init__(self, cuda):
        self._cuda = cuda

    def __int__(self):
        return id(self)

    def free(self):
        self._cuda.require_context()
        del self._cuda.memory[int(self)]
