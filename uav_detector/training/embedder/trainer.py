"""The crop embedder's training loop."""

from __future__ import annotations

import math
from collections.abc import Iterator

import torch
from torch.utils.data import DataLoader

from uav_detector.core.errors import UserError
from uav_detector.networks.crop_embedder import CropNetwork, CropOutputs
from uav_detector.networks.pretrained import load_stages
from uav_detector.training.embedder.batches import CropBatch, CropBatches
from uav_detector.training.embedder.loss import CropLoss
from uav_detector.training.machine import Machine
from uav_detector.training.settings import EmbedderSettings

_WARM_UP = 40  # steps
_WEIGHT_DECAY = 0.05


def first_network(settings: EmbedderSettings) -> CropNetwork:
    """Return a network with its pretrained backbone."""
    torch.manual_seed(settings.seed)
    network = CropNetwork()
    load_stages(network.trunk, settings.pretrained, "convnext-atto")
    return network


def train(
    network: CropNetwork, batches: CropBatches, settings: EmbedderSettings, machine: Machine
) -> Iterator[dict[str, float]]:
    """Train the network in place, yielding each step's loss terms."""
    device, loss = machine.device, CropLoss(len(batches.labels)).to(machine.device)
    network.train().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    backbone: list[torch.nn.Parameter] = []
    heads = list(loss.parameters())
    for name, parameter in network.named_parameters():
        parameter.requires_grad_(machine.learns(name))
        (backbone if name.startswith("trunk.") else heads).append(parameter)
    groups = [{"params": backbone, "share": settings.backbone_rate}, {"params": heads, "share": 1}]
    optimiser = torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY, fused=True)
    scaler = torch.GradScaler(device.type, enabled=machine.precision == torch.float16)
    steps = range(settings.steps)
    for step, drawn in enumerate(
        DataLoader(batches, None, sampler=steps, num_workers=machine.workers)
    ):
        batch = CropBatch(*(column.to(device) for column in drawn))
        with torch.autocast(device.type, machine.precision, machine.precision != torch.float32):
            outputs = network(batch.crops)
        terms = loss(CropOutputs(*(output.float() for output in outputs)), batch)
        losses = {name: term.item() for name, term in terms.items()}
        if not math.isfinite(sum(losses.values())):
            raise UserError(f"the loss diverged at step {step}; lower --learning-rate")
        rate = settings.learning_rate * min((step + 1) / _WARM_UP, 1 - step / settings.steps)
        for group in optimiser.param_groups:
            group["lr"] = rate * group["share"]
        optimiser.zero_grad()
        torch.autograd.backward(scaler.scale(torch.stack(list(terms.values())).sum()))
        scaler.step(optimiser)
        scaler.update()
        yield losses
    network.eval().cpu()
