import math
from dataclasses import fields, replace

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from uav_detector.networks.architectures import ARCHITECTURES
from uav_detector.networks.mmpw import GlobalContext
from uav_detector.networks.network import Network
from uav_detector.training.settings import TrainingSettings


def test_the_context_block_is_equation_1():
    block = GlobalContext(2)
    with torch.no_grad():
        for parameter in (*block.squeeze.parameters(), *block.key.parameters()):
            parameter.zero_()
        block.key.weight[0, 0] = math.log(3)  # the two positions weigh 3/4 and 1/4
        block.squeeze.weight[:4, 0], block.squeeze.weight[4:, 0] = 1, -1
        block.squeeze.bias[:2], block.squeeze.bias[4:6] = 1, -1
        block.expand.weight[1, 0] = 1
        result = block(torch.tensor([[[[1.0, 0]], [[5, 7]]]]))
    # The pooled 0.75 gives ±1.75 and ±0.75, whose mean is 0.
    added = 1.75 / math.sqrt((1.75**2 + 0.75**2) / 2)
    assert result.flatten().tolist() == pytest.approx([1, 0, 5 + added, 7 + added], abs=1e-4)


def test_mmpw_net_is_the_papers_size(engine):
    strides = ARCHITECTURES["mmpw-net"].strides
    with torch.device("meta"), FlopCounterMode(display=False) as counter:
        network = Network(replace(engine.info, architecture="mmpw-net", strides=strides))
        heads, _ = network.trunk(torch.zeros(1, 3, 640, 640))
    assert [head.shape[-1] for head in heads] == [160, 80, 40, 20]
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(9.5e6, rel=0.1)
    assert counter.get_total_flops() == pytest.approx(35.1e9, rel=0.1)


def test_every_network_can_be_chosen():
    [arch] = [field for field in fields(TrainingSettings) if field.name == "arch"]
    assert set(arch.metadata["choices"]) == set(ARCHITECTURES)
