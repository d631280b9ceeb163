"""The stream of batches, which worker processes fill ahead of the network."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import cv2
from torch.utils.data import DataLoader, Dataset

from uav_detector.core.errors import UserError
from uav_detector.detection.engine import ModelInfo
from uav_detector.training.batch import Batch, class_numbers, collate
from uav_detector.training.crops import CropSampler
from uav_detector.training.machine import Machine
from uav_detector.training.settings import TrainingSettings


class Feed(Dataset["Batch | UserError"]):
    """An error is handed over as a value: raised in a worker, it would come with a traceback."""

    def __init__(
        self, sampler: CropSampler, info: ModelInfo, settings: TrainingSettings, machine: Machine
    ) -> None:
        self._sampler, self._info, self._settings, self._machine = sampler, info, settings, machine
        self.class_of_label = class_numbers(sampler.labels, info)

    def __getitem__(self, step: int) -> Batch | UserError:
        try:
            crops = self._sampler.batch(step, self._machine.rank, self._machine.processes)
        except UserError as error:
            return error
        return collate(crops, self.class_of_label, self._info, self._settings)

    def batches(self, steps: Iterable[int], few: bool = False) -> Iterator[Batch]:
        """Yield this process's part of each step, on its device. `few` need no workers."""
        loader: DataLoader[Any] = DataLoader(
            self,
            batch_size=None,
            sampler=steps,
            num_workers=0 if few else self._machine.workers,
            pin_memory=self._machine.device.type == "cuda",
            worker_init_fn=_use_one_thread,
        )
        for batch in loader:
            if isinstance(batch, UserError):
                raise batch
            yield batch.to(self._machine.device)


def _use_one_thread(_: int) -> None:
    cv2.setNumThreads(0)
