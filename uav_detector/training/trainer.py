"""The training loop."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from uav_detector.data.labelled import LabelledFrame, is_held_out, labels_in
from uav_detector.engines.model_file import read_model
from uav_detector.errors import UserError
from uav_detector.networks.network import Network
from uav_detector.networks.restore import restore, with_classes
from uav_detector.perception import frames
from uav_detector.shipped import model_path
from uav_detector.simulation.flight import training_stills
from uav_detector.storage import remove_scratch
from uav_detector.training.anchors import describe
from uav_detector.training.checkpoint import FILE_NAME, Checkpoint
from uav_detector.training.cohort import sample_cohort
from uav_detector.training.crops import Crop, CropSampler, as_images
from uav_detector.training.journal import Journal
from uav_detector.training.machine import Machine
from uav_detector.training.objective import Objective
from uav_detector.training.settings import TrainingSettings

SAVE_INTERVAL = 60.0  # seconds
_WARM_UP = 0.03  # of the steps
_AVERAGE_DECAY = 0.998
_COHORT_BATCHES = 300  # for a finished run; a few do meanwhile
_PRIMING_BATCHES = 8  # from which a model that is taken over gets its statistics
_MOST_STILLS = 240
_SAMPLES = 16


def learning_rate(settings: TrainingSettings, progress: float) -> float:
    """Return the rate when this share of the run is done."""
    if settings.schedule == "linear":
        fall = 1.02 - progress
    else:
        fall = 0.1 ** ((progress > 1 / 2) + (progress > 5 / 6))
    return settings.learning_rate * min(progress / _WARM_UP, fall)


class Trainer:
    """One run, which goes on from the checkpoint in its folder where there is one."""

    def __init__(
        self,
        dataset: Sequence[LabelledFrame],
        settings: TrainingSettings,
        machine: Machine,
        folder: Path,
        masked: Collection[str] = (),
    ) -> None:
        real = [frame.without(masked) for frame in dataset if not is_held_out(frame.clip)]
        _check(real, settings, machine)
        self.steps = math.ceil(settings.epochs * len(real) / (2 * settings.pairs)) or settings.steps
        stills = min(_MOST_STILLS, math.ceil(settings.simulated_share * self.steps))
        rendered = list(training_stills(stills, settings.seed))
        self._sampler = CropSampler(real, rendered, settings, machine.cache_bytes)
        self._settings, self._machine, self._path = settings, machine, folder / FILE_NAME
        self._recipe = {**asdict(settings), "labels": self._sampler.labels}

        torch.manual_seed(settings.seed)
        checkpoint = Checkpoint.load(self._path) if self._path.exists() else None
        if checkpoint:
            self._check_same(checkpoint, real)
        self._network = Network(checkpoint.info) if checkpoint else self._new_network(real)
        self._objective = Objective(
            self._network, self._sampler.labels, settings, machine.precision
        )
        self._objective.to(machine.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._averaged = copy.deepcopy(self._network)
        self._modules = {
            "network": self._network,
            "averaged": self._averaged,
            "loss": self._objective.embedding_loss,
        }
        parameters = list(self._objective.parameters())
        groups: list[dict[str, Any]] = [
            {
                "params": [p for p in parameters if p.ndim > 1],
                "weight_decay": settings.weight_decay,
            },
            {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
        ]
        self._optimiser = torch.optim.AdamW(groups, fused=True)
        self._scaler = torch.GradScaler(
            machine.device.type, enabled=machine.precision == torch.float16
        )
        self.step = 0
        if checkpoint:
            self._resume(checkpoint)
        elif settings.init:
            self._objective.embedding_loss.prime(**self._cohort(_PRIMING_BATCHES))
        if not machine.agree(self.step):
            raise UserError(f"the machines find different runs in {folder}; share it between them")

    def _new_network(self, real: Sequence[LabelledFrame]) -> Network:
        parent = read_model(model_path(self._settings.init)) if self._settings.init else None
        info = describe(real, self._sampler.labels, self._settings, parent.info if parent else None)
        if parent is None:
            return Network(info)
        batches = (as_images(self._sampler.batch(step)) for step in range(_PRIMING_BATCHES))
        return with_classes(restore(parent, batches), Network(info))

    def run(self) -> Iterator[dict[str, float]]:
        """Train to the last step, yielding each step's loss terms."""
        objective: nn.Module = self._objective
        if self._machine.processes > 1:
            # A batch without objects leaves the embedder unused.
            objective = nn.parallel.DistributedDataParallel(objective, find_unused_parameters=True)
        journal = self._open_journal() if self._machine.rank == 0 else None
        saved = time.monotonic()
        for crops in self._batches():
            losses = self._take_step(objective, crops)
            if journal:
                journal.record(self.step, losses)
                if self.step == self.steps or time.monotonic() - saved > SAVE_INTERVAL:
                    self.save()
                    journal.draw_curves()
                    saved = time.monotonic()
            yield losses

    def _open_journal(self) -> Journal:
        journal = Journal(self._path.parent, self.step)
        remove_scratch(self._path.parent)
        steps = range(math.ceil(_SAMPLES / (2 * self._settings.pairs)))
        crops = [crop for step in steps for crop in self._sampler.batch(step)]
        journal.draw_samples(crops[:_SAMPLES], self._sampler.labels)
        return journal

    def _batches(self) -> Iterator[list[Crop]]:
        machine = self._machine
        batches: DataLoader[Any] = DataLoader(
            _Batches(self._sampler, machine.rank, machine.processes),
            batch_size=None,
            sampler=range(self.step, self.steps),
            num_workers=machine.workers,
        )
        for crops in batches:
            if isinstance(crops, UserError):
                raise crops
            yield crops

    def _take_step(self, objective: nn.Module, crops: list[Crop]) -> dict[str, float]:
        torch.manual_seed(self._settings.seed * 10**8 + self.step)
        self._network.train()
        terms = objective(crops)
        total = torch.stack(list(terms.values())).sum()
        if not total.isfinite():
            raise UserError(f"the loss diverged at step {self.step}; lower --learning-rate")

        self._optimiser.zero_grad()
        torch.autograd.backward(self._scaler.scale(total))
        self._scaler.unscale_(self._optimiser)
        torch.nn.utils.clip_grad_norm_(self._objective.parameters(), 10.0)
        self.step += 1
        for group in self._optimiser.param_groups:
            group["lr"] = learning_rate(self._settings, self.step / self.steps)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._update_average()
        return {name: term.item() for name, term in terms.items()}

    def _update_average(self) -> None:
        weight = max(1 - _AVERAGE_DECAY, 10 / (self.step + 9))
        live = self._network.state_dict()
        for name, average in self._averaged.state_dict().items():
            if average.is_floating_point():
                average.lerp_(live[name], weight)

    def _cohort(self, batches: int) -> dict[str, Tensor]:
        return sample_cohort(self._averaged, map(self._sampler.batch, range(batches)))

    def save(self) -> None:
        """Write the checkpoint now."""
        states = {name: module.state_dict() for name, module in self._modules.items()}
        for index, moments in self._optimiser.state_dict()["state"].items():
            states[f"optimiser{index}"] = moments
        finished = self.step == self.steps
        states["cohort"] = self._cohort(min(self.step + 1, _COHORT_BATCHES if finished else 4))
        Checkpoint(self._network.info, self._recipe, self.step, self.steps, states).save(self._path)

    def _check_same(self, checkpoint: Checkpoint, real: Sequence[LabelledFrame]) -> None:
        changed = [key for key, value in self._recipe.items() if checkpoint.recipe[key] != value]
        clips, learnt = {frame.clip for frame in real}, set(checkpoint.info.trained_clips)
        # A run that took a model over also counts that model's clips as learnt.
        same_clips = clips <= learnt if self._settings.init else clips == learnt
        if changed or not same_clips or checkpoint.steps != self.steps:
            raise UserError(
                f"{self._path} is from a run with other {', '.join(changed) or 'data'}; "
                "repeat that run's arguments to resume it, or choose another folder"
            )

    def _resume(self, checkpoint: Checkpoint) -> None:
        for name, module in self._modules.items():
            module.load_state_dict(checkpoint.states[name])
        # The fused optimiser needs each moment laid out in memory as its parameter is.
        ordered = [p for group in self._optimiser.param_groups for p in group["params"]]
        for index, parameter in enumerate(ordered):
            self._optimiser.state[parameter] = {
                name: torch.empty_like(parameter).copy_(value)
                if value.ndim
                else value.to(self._machine.device)
                for name, value in checkpoint.states.get(f"optimiser{index}", {}).items()
            }
        self.step = checkpoint.step


class _Batches(Dataset["list[Crop] | UserError"]):
    """An error is handed over as a value: raised in a worker, it would come with a traceback."""

    def __init__(self, sampler: CropSampler, part: int, parts: int) -> None:
        self._sampler, self._part = sampler, (part, parts)

    def __getitem__(self, step: int) -> list[Crop] | UserError:
        try:
            return self._sampler.batch(step, *self._part)
        except UserError as error:
            return error


def _check(real: Sequence[LabelledFrame], settings: TrainingSettings, machine: Machine) -> None:
    if not labels_in(real):
        raise UserError("no objects are left outside the held-out clips; add labelled pictures")
    if settings.crop % frames.GRID:
        raise UserError(f"crop is {settings.crop}; give a multiple of {frames.GRID}")
    if settings.pairs % machine.processes:
        raise UserError(
            f"{settings.pairs} pairs do not go into {machine.processes} processes; change --pairs"
        )
