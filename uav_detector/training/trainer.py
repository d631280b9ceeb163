"""The training loop."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import cast

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from uav_detector.core import frames
from uav_detector.core.errors import UserError
from uav_detector.core.labelled import LabelledFrame, labels_in
from uav_detector.core.shipped import model_path
from uav_detector.core.storage import remove_scratch
from uav_detector.engines.model_file import read_model
from uav_detector.networks.network import Network
from uav_detector.simulation.bodies import TRAINED
from uav_detector.simulation.flight import training_stills
from uav_detector.training.anchors import describe
from uav_detector.training.background import sample_background
from uav_detector.training.batch import Batch
from uav_detector.training.checkpoint import BACKGROUND, FILE_NAME, Checkpoint
from uav_detector.training.crops import CropSampler
from uav_detector.training.feed import Feed
from uav_detector.training.journal import Journal
from uav_detector.training.machine import Machine
from uav_detector.training.mix import TrainingSet, without_held_out
from uav_detector.training.objective import Objective
from uav_detector.training.optimisers import Optimisers
from uav_detector.training.settings import TrainingSettings
from uav_detector.training.start import first_objective

SAVE_INTERVAL = 60.0  # seconds
_WARM_UP = 0.03  # of the steps
_AVERAGE_DECAY = 0.998
_BACKGROUND_CROPS, _INTERIM_CROPS = 4800, 32  # for a finished run, and meanwhile
_MOST_STILLS = 240
_SAMPLES = 16


def learning_rate(settings: TrainingSettings, progress: float) -> float:
    """Return the rate when this share of the run is done."""
    if settings.schedule == "linear":
        fall = 1.02 - progress
    else:
        fall = 0.1 ** ((progress > 1 / 2) + (progress > 5 / 6))
    return settings.learning_rate * min(progress / _WARM_UP, fall)


def _moving_average(
    means: Sequence[Tensor], weights: Sequence[Tensor], count: Tensor | int
) -> None:
    """Its memory starts short, so that a short run's average is not that of its first steps."""
    decay = min(_AVERAGE_DECAY, int(count) / (int(count) + 10))
    get_ema_multi_avg_fn(decay)(means, weights, count)  # type: ignore[no-untyped-call]


class Trainer:
    """One run, which goes on from the checkpoint in its folder where there is one."""

    def __init__(
        self,
        sets: Sequence[TrainingSet],
        settings: TrainingSettings,
        machine: Machine,
        folder: Path,
    ) -> None:
        sets = without_held_out(sets)
        real = [frame for part in sets for frame in part.frames]
        _check(sets, settings, machine)
        steps = math.ceil(settings.epochs * len(real) / (2 * settings.pairs)) or settings.steps
        self.steps = None if settings.minutes else steps
        stills = min(_MOST_STILLS, math.ceil(settings.simulated_share * steps))
        self._settings, self._machine, self._path = settings, machine, folder / FILE_NAME
        checkpoint = Checkpoint.load(self._path) if self._path.exists() else None
        rendered, learnt = list(training_stills(stills, settings.seed)), set()
        if checkpoint:  # it goes on with the rendered sub-classes that it began with
            learnt = set(TRAINED).intersection(checkpoint.recipe["labels"])
            rendered = [frame.without(set(TRAINED) - learnt) for frame in rendered]
        self._sampler = CropSampler(sets, rendered, settings, machine.cache_bytes, learnt)
        labels = self._sampler.labels
        mix = [[s.share, s.scale, sorted(s.classes or ())] for s in sets if s.share]
        self._recipe = {**asdict(settings), "labels": labels, "mix": mix}

        torch.manual_seed(settings.seed)
        if checkpoint:
            self._check_same(checkpoint, real)
        parent = read_model(model_path(settings.init)) if settings.init and not checkpoint else None
        inherited = parent.info if parent else None
        info = checkpoint.info if checkpoint else describe(real, labels, settings, inherited)
        self._feed = Feed(self._sampler, info, settings, machine)
        if checkpoint:
            self._objective = Objective(Network(info), self._feed.class_of_label, settings)
        else:
            self._objective = first_objective(info, parent, self._feed, settings)
        self._network, self._objective.precision = self._objective.network, machine.precision
        self._objective.to(machine.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._average = AveragedModel(self._network, multi_avg_fn=_moving_average, use_buffers=True)
        self._averaged = cast(Network, self._average.module)
        self._modules = {
            "network": self._network,
            "averaged": self._averaged,
            "loss": self._objective.embedding_loss,
        }
        if machine.compiles:
            self._objective.fuse(machine.device.type == "cuda")
        self._parameters = list(self._objective.parameters())
        self._optimisers = _optimisers(self._objective, settings, machine)
        self._scaler = torch.GradScaler(
            machine.device.type, enabled=machine.precision == torch.float16
        )
        self.step, self.done, self._ticked = 0, 0.0, 0.0
        if checkpoint:
            self._resume(checkpoint)
        if not machine.agree(self.step):
            raise UserError(f"the machines find different runs in {folder}; share it between them")

    def run(self) -> Iterator[dict[str, float]]:
        """Train to the last step, yielding each step's loss terms."""
        objective: nn.Module = self._objective
        if self._machine.processes > 1:
            # A batch without objects leaves the embedder unused.
            objective = nn.parallel.DistributedDataParallel(objective, find_unused_parameters=True)
        journal = self._open_journal() if self._machine.rank == 0 else None
        saved = time.monotonic()
        self._objective.train()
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
        self._objective.zero_grad()
        torch.autograd.backward(self._scaler.scale(values.sum()))
        for optimiser in self._optimisers.parts:
            self._scaler.unscale_(optimiser)
        torch.nn.utils.clip_grad_norm_(self._parameters, 10.0)
        losses = dict(zip(terms, values.tolist()))
        if not math.isfinite(sum(losses.values())):
            raise UserError(f"the loss diverged at step {self.step}; lower --learning-rate")

        self._advance()
        self._optimisers.set_rate(learning_rate(self._settings, self.done))
        for optimiser in self._optimisers.parts:
            self._scaler.step(optimiser)
        self._scaler.update()
        self._average.update_parameters(self._network)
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
        for index, (_, moments) in enumerate(self._optimisers.moments()):
            states[f"optimiser{index}"] = moments
        crops = _BACKGROUND_CROPS if self.done == 1 else _INTERIM_CROPS
        batches = math.ceil(crops / (2 * self._settings.pairs))
        states[BACKGROUND] = self._background(min(self.step + 1, batches))
        Checkpoint(self._network.info, self._recipe, self.step, self.done, states).save(self._path)

    def _background(self, batches: int) -> dict[str, Tensor]:
        return sample_background(self._averaged, self._feed.batches(range(batches), batches <= 8))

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
        for index, (parameter, moments) in enumerate(self._optimisers.moments()):
            for name, value in checkpoint.states.get(f"optimiser{index}", {}).items():
                like = torch.empty_like(parameter if value.ndim else value, device=parameter.device)
                moments[name] = like.copy_(value)
        self.step, self.done = checkpoint.step, checkpoint.done
        self._average.n_averaged.fill_(self.step)


def _optimisers(objective: Objective, settings: TrainingSettings, machine: Machine) -> Optimisers:
    """Let a ConvNeXt backbone that has been trained learn slowly."""

    def is_slow(name: str) -> bool:
        return ".backbone." in name and bool(settings.init or settings.pretrained)

    for name, parameter in objective.named_parameters():
        if is_slow(name) and not machine.learns(name):
            parameter.requires_grad_(False)
    return Optimisers(
        objective,
        lambda name: settings.backbone_rate if is_slow(name) else 1.0,
        settings.weight_decay,
        machine.precision if settings.optimiser == "muon" else None,
    )


def _check(sets: Sequence[TrainingSet], settings: TrainingSettings, machine: Machine) -> None:
    for part in sets:
        if part.classes == frozenset():
            raise UserError(f"{part.name} has no labels; give a data set, or a --teacher for it")
    if not any(labels_in(part.frames) for part in sets):
        raise UserError("no objects are left outside the held-out clips; add labelled pictures")
    if settings.crop % frames.GRID:
        raise UserError(f"crop is {settings.crop}; give a multiple of {frames.GRID}")
    if settings.pairs % machine.processes:
        raise UserError(
            f"{settings.pairs} pairs do not go into {machine.processes} processes; change --pairs"
        )
