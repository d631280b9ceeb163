import copy

import pytest
import torch
from torch import nn

from uav_detector.training.optimisers import Optimisers, orthogonalised


@pytest.mark.parametrize("shape", [(32, 96), (96, 32)])
def test_singular_values_come_near_one(shape):
    torch.manual_seed(0)
    matrix = torch.randn(shape) * torch.logspace(0, 1, shape[1])
    values = torch.linalg.svdvals(orthogonalised(1000 * matrix))
    assert 0.6 < values.min() <= values.max() < 1.25


def test_a_convolution_moves_as_torchs_muon_moves_the_same_matrix():
    torch.manual_seed(0)
    layer = nn.Conv2d(8, 32, 3, bias=False).to(memory_format=torch.channels_last)
    start, module = layer.weight.detach().flatten(1).clone(), nn.Sequential(layer, nn.Linear(4, 4))
    flat = nn.Parameter(copy.deepcopy(start))
    ours = Optimisers(module, lambda _: 0.5, 0.05, torch.bfloat16)
    ours.set_rate(0.02)
    theirs = torch.optim.Muon([flat], 0.01, 0.05, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        flat.grad = torch.randn_like(flat)
        layer.weight.grad = flat.grad.view(layer.weight.shape).clone()
        for optimiser in (*ours.parts, theirs):
            optimiser.step()
    moved = layer.weight.flatten(1) - start
    assert (moved - (flat - start)).norm() < 0.05 * moved.norm()
