"""What a run has to work with: its device, its precision, and its fellows under `torchrun`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed

from uav_detector.training.settings import MachineSettings

_MOST_WORKERS = 8


@dataclass(frozen=True)
class Machine:
    """This process is number `rank` of `processes`; the first alone writes."""

    device: torch.device
    precision: torch.dtype
    workers: int
    cache_bytes: int  # for each process that cuts crops
    compiles: bool = False
    rank: int = 0
    processes: int = 1

    def learns(self, name: str) -> bool:
        """Tell whether a trained ConvNeXt's parameter is worth training on.

        On a CPU, the gradients of its depthwise filters would double the time of a step.
        """
        return not (".depthwise." in name and self.device.type == "cpu")

    def agree(self, value: int) -> bool:
        """Tell whether every process has this value."""
        return self.largest(value) == -self.largest(-value)

    def largest(self, value: float) -> float:
        """Return the largest of the processes' values."""
        if self.processes == 1:
            return value
        shared = torch.tensor(value, dtype=torch.float64, device=self.device)
        distributed.all_reduce(shared, distributed.ReduceOp.MAX)
        return shared.item()


@contextmanager
def open_machine(settings: MachineSettings) -> Iterator[Machine]:
    """Take a GPU where there is one, and join the other processes where `torchrun` made some."""
    device, workers = torch.device("cpu"), 0
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
        cores = len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        workers = min(_MOST_WORKERS, max(cores - 1, 0))
    workers = workers if settings.workers < 0 else settings.workers
    name = _native_precision(device) if settings.precision == "auto" else settings.precision
    cache_bytes = settings.cache_mb * 10**6 // max(workers, 1)
    parts = (device, getattr(torch, name), workers, cache_bytes, settings.compile)
    if not distributed.is_torchelastic_launched():
        yield Machine(*parts)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Machine(*parts, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


def _native_precision(device: torch.device) -> str:
    """Emulated, a short format is slower than full precision."""
    if device.type == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    return "bfloat16" if torch.cpu.get_capabilities().get("avx512_bf16") else "float32"
