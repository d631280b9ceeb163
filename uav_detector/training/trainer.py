"""The training loop."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from uav_detector.data.labelled import LabelledFrame, is_held_out, labels_in
from uav_detector.engines.model_file import ModelFile, read_model
from uav_detector.errors import UserError
from uav_detector.networks.network import Network
from uav_detector.networks.restore import restore, with_classes
from uav_detector.perception import frames
from uav_detector.perception.engine import ModelInfo
from uav_detector.shipped import model_path
from uav_detector.simulation.flight import training_stills
from uav_detector.storage import remove_scratch
from uav_detector.training.anchors import describe
from uav_detector.training.batch import Batch
from uav_detector.training.checkpoint import FILE_NAME, Checkpoint
from uav_detector.training.cohort import sample_cohort
from uav_detector.training.crops import CropSampler
from uav_detector.training.feed import Feed
from uav_detector.training.journal import Journal
from uav_detector.training.machine import Machine
from uav_detector.training.objective import Objective
from uav_detector.training.settings import TrainingSettings

SAVE_INTERVAL = 60.0  # seconds
_WARM_UP = 0.03  # of the steps
_AVERAGE_DECAY = 0.998
_COHORT_CROPS = 4800  # for a finished run; a few do meanwhile
_PRIMING_CROPS = 128  # from which a model that is taken over gets its statistics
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
        steps = math.ceil(settings.epochs * len(real) / (2 * settings.pairs)) or settings.steps
        self.steps = None if settings.minutes else steps
        self._priming = min(math.ceil(_PRIMING_CROPS / (2 * settings.pairs)), 8)
        stills = min(_MOST_STILLS, math.ceil(settings.simulated_share * steps))
        rendered = list(training_stills(stills, settings.seed, settings.simulated_cast))
        self._sampler = CropSampler(real, rendered, settings, machine.cache_bytes)
        self._settings, self._machine, self._path = settings, machine, folder / FILE_NAME
        labels = self._sampler.labels
        self._recipe = {**asdict(settings), "labels": labels}

        torch.manual_seed(settings.seed)
        checkpoint = Checkpoint.load(self._path) if self._path.exists() else None
        if checkpoint:
            self._check_same(checkpoint, real)
        parent = read_model(model_path(settings.init)) if settings.init and not checkpoint else None
        inherited = parent.info if parent else None
        info = checkpoint.info if checkpoint else describe(real, labels, settings, inherited)
        self._feed = Feed(self._sampler, info, settings, machine)
        self._network = self._new_network(info, parent)
        self._objective = Objective(
            self._network, self._feed.class_of_label, settings, machine.precision
        )
        self._objective.to(machine.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._averaged = copy.deepcopy(self._network)
        self._modules = {
            "network": self._network,
            "averaged": self._averaged,
            "loss": self._objective.embedding_loss,
        }
        self._live, self._means = (
            [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
            for network in (self._network, self._averaged)
        )
        if machine.compiles:
            self._network.trunk.compile(dynamic=False)
        self._parameters = parameters = list(self._objective.parameters())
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
        self.step, self.done, self._ticked = 0, 0.0, 0.0
        if checkpoint:
            self._resume(checkpoint)
        elif settings.init:
            self._objective.embedding_loss.prime(**self._cohort(self._priming))
        if not machine.agree(self.step):
            raise UserError(f"the machines find different runs in {folder}; share it between them")

    def _new_network(self, info: ModelInfo, parent: ModelFile | None) -> Network:
        if parent is None:
            return Network(info)
        batches = self._feed.batches(range(self._priming), few=True)
        images = (batch.images.cpu() for batch in batches)
        return with_classes(restore(parent, images), Network(info))

    def run(self) -> Iterator[dict[str, float]]:
        """Train to the last step, yielding each step's loss terms."""
        objective: nn.Module = self._objective
        if self._machine.processes > 1:
            # A batch without objects leaves the embedder unused.
            objective = nn.parallel.DistributedDataParallel(objective, find_unused_parameters=True)
        journal = self._open_journal() if self._machine.rank == 0 else None
        saved = time.monotonic()
        self._network.train()
        batches = self._feed.batches(count(self.step))
        while self.done < 1:
            losses = self._take_step(objective, next(batches))
            if journal:
                journal.record(self.step, losses)
                if self.done == 1 or time.monotonic() - saved > SAVE_INTERVAL:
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

    def _take_step(self, objective: nn.Module, batch: Batch) -> dict[str, float]:
        torch.manual_seed(self._settings.seed * 10**8 + self.step)
        terms = objective(batch)
        values = torch.stack(list(terms.values()))
        self._optimiser.zero_grad()
        torch.autograd.backward(self._scaler.scale(values.sum()))
        self._scaler.unscale_(self._optimiser)
        torch.nn.utils.clip_grad_norm_(self._parameters, 10.0)
        losses = dict(zip(terms, values.tolist()))
        if not math.isfinite(sum(losses.values())):
            raise UserError(f"the loss diverged at step {self.step}; lower --learning-rate")

        self._advance()
        for group in self._optimiser.param_groups:
            group["lr"] = learning_rate(self._settings, self.done)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        weight = max(1 - _AVERAGE_DECAY, 10 / (self.step + 9))
        torch._foreach_lerp_(self._means, self._live, weight)
        return losses

    def _advance(self) -> None:
        self.step += 1
        if self.steps:
            self.done = self.step / self.steps
            return
        # The first step, which may compile the network, is not counted.
        now = time.monotonic()
        spent = self._machine.largest(now - (self._ticked or now))
        self.done, self._ticked = min(self.done + spent / (60 * self._settings.minutes), 1), now

    def save(self) -> None:
        """Write the checkpoint now."""
        states = {name: module.state_dict() for name, module in self._modules.items()}
        for index, moments in self._optimiser.state_dict()["state"].items():
            states[f"optimiser{index}"] = moments
        crops = _COHORT_CROPS if self.done == 1 else _PRIMING_CROPS
        batches = math.ceil(crops / (2 * self._settings.pairs))
        states["cohort"] = self._cohort(min(self.step + 1, batches))
        Checkpoint(self._network.info, self._recipe, self.step, self.done, states).save(self._path)

    def _cohort(self, batches: int) -> dict[str, Tensor]:
        return sample_cohort(self._averaged, self._feed.batches(range(batches), batches <= 8))

    def _check_same(self, checkpoint: Checkpoint, real: Sequence[LabelledFrame]) -> None:
        changed = [key for key, value in self._recipe.items() if checkpoint.recipe[key] != value]
        clips, learnt = {frame.clip for frame in real}, set(checkpoint.info.trained_clips)
        # A run that took a model over also counts that model's clips as learnt.
        same_clips = clips <= learnt if self._settings.init else clips == learnt
        same_length = not self.steps or checkpoint.done == checkpoint.step / self.steps
        if changed or not same_clips or not same_length:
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
        self.step, self.done = checkpoint.step, checkpoint.done


def _check(real: Sequence[LabelledFrame], settings: TrainingSettings, machine: Machine) -> None:
    if not labels_in(real):
        raise UserError("no objects are left outside the held-out clips; add labelled pictures")
    if settings.crop % frames.GRID:
        raise UserError(f"crop is {settings.crop}; give a multiple of {frames.GRID}")
    if settings.pairs % machine.processes:
        raise UserError(
            f"{settings.pairs} pairs do not go into {machine.processes} processes; change --pairs"
        )
