"""The training loop."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from uav_detector.data.labelled import LabelledFrame, is_held_out, labels_in
from uav_detector.errors import UserError
from uav_detector.networks.network import ANCHORS, STRIDES, Network
from uav_detector.perception import boxes, frames
from uav_detector.perception.engine import ModelInfo
from uav_detector.perception.labels import class_of
from uav_detector.simulation.flight import training_stills
from uav_detector.training.checkpoint import FILE_NAME, Checkpoint
from uav_detector.training.cohort import sample_cohort
from uav_detector.training.crops import CropSampler, as_images
from uav_detector.training.detection_loss import detection_loss
from uav_detector.training.embedding_loss import EmbeddingLoss
from uav_detector.training.settings import TrainingSettings

_SAVE_INTERVAL = 60.0  # seconds
_WARM_UP = 0.03  # of the steps
_WEIGHT_DECAY = 0.05
_AVERAGE_DECAY = 0.998
_COHORT_BATCHES = 300  # for a finished run; a few do meanwhile
_MOST_STILLS = 240
_FRAMES_MEASURED = 200  # for the mean object size


class Trainer:
    """One run, which goes on from the checkpoint in its folder where there is one."""

    def __init__(
        self,
        dataset: Sequence[LabelledFrame],
        settings: TrainingSettings,
        folder: Path,
        masked: Collection[str] = (),
    ) -> None:
        real = [frame.without(masked) for frame in dataset if not is_held_out(frame.clip)]
        if not labels_in(real):
            raise UserError("no objects are left outside the held-out clips; add labelled pictures")
        if settings.crop % frames.GRID:
            raise UserError(f"crop is {settings.crop}; give a multiple of {frames.GRID}")
        stills = min(_MOST_STILLS, math.ceil(settings.simulated_share * settings.steps))
        self._sampler = CropSampler(real, list(training_stills(stills, settings.seed)), settings)
        self._settings, self._path = settings, folder / FILE_NAME
        self._recipe = {**asdict(settings), "labels": self._sampler.labels}
        self._info = _describe(real, self._sampler.labels, settings)
        self._class_of_label = np.array(
            [self._info.classes.index(class_of(label)) for label in self._sampler.labels]
        )

        torch.manual_seed(settings.seed)
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._network = Network(self._info).to(self._device)
        self._network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._embedding_loss = EmbeddingLoss(
            self._class_of_label, settings.embedding == "triplet"
        ).to(self._device)
        self._averaged = copy.deepcopy(self._network)
        self._parameters = [*self._network.parameters(), *self._embedding_loss.parameters()]
        groups: list[dict[str, Any]] = [
            {"params": [p for p in self._parameters if p.ndim > 1], "weight_decay": _WEIGHT_DECAY},
            {"params": [p for p in self._parameters if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self._optimiser = torch.optim.AdamW(groups, fused=True)
        self._modules = {
            "network": self._network,
            "averaged": self._averaged,
            "loss": self._embedding_loss,
        }
        self.step = 0
        if self._path.exists():
            self._resume(Checkpoint.load(self._path))

    def run(self) -> Iterator[dict[str, float]]:
        """Train to the last step, yielding each step's loss terms."""
        saved = time.monotonic()
        while self.step < self._settings.steps:
            losses = self._take_step()
            if self.step == self._settings.steps or time.monotonic() - saved > _SAVE_INTERVAL:
                self.save()
                saved = time.monotonic()
            yield losses

    def _take_step(self) -> dict[str, float]:
        torch.manual_seed(self._settings.seed * 10**8 + self.step)
        crops = self._sampler.batch(self.step)
        with torch.autocast(self._device.type, torch.bfloat16, enabled=_has_bfloat16(self._device)):
            heads, maps = self._network.trunk(as_images(crops).to(self._device))
        terms = detection_loss(self._network.table(heads), crops, self._class_of_label, self._info)
        terms.update(self._embedding_loss(self._network.embedder, maps, crops))
        total = torch.stack(list(terms.values())).sum()
        if not total.isfinite():
            raise UserError(f"the loss diverged at step {self.step}; lower --learning-rate")

        self._optimiser.zero_grad()
        torch.autograd.backward(total)
        torch.nn.utils.clip_grad_norm_(self._parameters, 10.0)
        self.step += 1
        progress = self.step / self._settings.steps
        for group in self._optimiser.param_groups:
            group["lr"] = self._settings.learning_rate * min(progress / _WARM_UP, 1.02 - progress)
        self._optimiser.step()
        self._update_average()
        return {name: term.item() for name, term in terms.items()}

    def _update_average(self) -> None:
        weight = max(1 - _AVERAGE_DECAY, 10 / (self.step + 9))
        live = self._network.state_dict()
        for name, average in self._averaged.state_dict().items():
            if average.is_floating_point():
                average.lerp_(live[name], weight)

    def save(self) -> None:
        """Write the checkpoint now."""
        states = {name: module.state_dict() for name, module in self._modules.items()}
        for index, moments in self._optimiser.state_dict()["state"].items():
            states[f"optimiser{index}"] = moments
        batches = min(self.step + 1, _COHORT_BATCHES if self.step == self._settings.steps else 4)
        states["cohort"] = sample_cohort(self._averaged, map(self._sampler.batch, range(batches)))
        Checkpoint(self._info, self._recipe, self.step, states).save(self._path)

    def _resume(self, checkpoint: Checkpoint) -> None:
        changed = [
            key for key, value in self._recipe.items() if checkpoint.recipe.get(key) != value
        ]
        if changed or checkpoint.info != self._info:
            raise UserError(
                f"{self._path} is from a run with other {', '.join(changed) or 'data'}; "
                "repeat that run's arguments to resume it, or choose another folder"
            )
        for name, module in self._modules.items():
            module.load_state_dict(checkpoint.states[name])
        # The fused optimiser needs each moment laid out in memory as its parameter is.
        ordered = [p for group in self._optimiser.param_groups for p in group["params"]]
        for index, parameter in enumerate(ordered):
            self._optimiser.state[parameter] = {
                name: torch.empty_like(parameter).copy_(value)
                if value.ndim
                else value.to(self._device)
                for name, value in checkpoint.states.get(f"optimiser{index}", {}).items()
            }
        self.step = checkpoint.step


def _has_bfloat16(device: torch.device) -> bool:
    """Tell whether the hardware has it; emulated, it is slower than full precision."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _describe(
    dataset: Sequence[LabelledFrame], labels: Sequence[str], settings: TrainingSettings
) -> ModelInfo:
    occupied = [frame for frame in dataset if len(frame.boxes)]
    sizes = [
        boxes.sizes(frame.boxes)
        * frames.fit_scale(frames.size_of(frame.load()), settings.long_side)
        for frame in occupied[:: math.ceil(len(occupied) / _FRAMES_MEASURED)]
    ]
    return ModelInfo(
        architecture=settings.arch,
        classes=tuple(sorted({class_of(label) for label in labels})),
        strides=STRIDES,
        anchors=ANCHORS,
        mmpw_c=round(float(np.concatenate(sizes).mean()), 1),
        long_side=settings.long_side,
        trained_clips=tuple(sorted({frame.clip for frame in dataset})),
    )
