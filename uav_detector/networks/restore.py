"""From a model file back to a network that can be trained further."""

from __future__ import annotations

from collections.abc import Iterable

import onnx
import torch
from torch import Tensor, nn

from uav_detector.core.errors import UserError
from uav_detector.engines.graph import constants
from uav_detector.engines.model_file import ModelFile
from uav_detector.networks.architectures import ARCHITECTURES
from uav_detector.networks.blocks import ConvBlock, hooked
from uav_detector.networks.network import Network

# Batch norm undoes a filter's length, but AdamW's steps count against it. Training ends near this.
_FILTER_RMS = 0.1
_NEW_CLASS_PRIOR = -4.0  # logit


def restore(model: ModelFile, batches: Iterable[Tensor]) -> Network:
    """Return a network that computes what the model does.

    The export folded each batch norm into its convolution. They are parted again by the statistics
    of `batches`, which are images as the trunk takes them.
    """
    try:
        if model.info.strides != ARCHITECTURES[model.info.architecture].strides:
            raise ValueError("its heads differ")
        network = Network(model.info).eval()
        with torch.no_grad():
            _load(network, onnx.load_model_from_string(model.content).graph)
    except (KeyError, ValueError, RuntimeError) as error:
        raise UserError(
            f"{model.path} is not {model.info.architecture} as this release builds it; "
            "give a model as `uav-detector export` wrote it"
        ) from error
    with torch.no_grad():
        _unfold(network, batches)
    return network


def _load(network: Network, graph: onnx.GraphProto) -> None:
    """Copy the weights in, with each folded batch norm left to add the bias alone."""
    tensors = {name: torch.tensor(array) for name, array in constants(graph).items()}
    for name, tensor in network.state_dict().items():
        if name in tensors:
            tensor.copy_(tensors[name])

    # Folding and transposing cost the rest their names, but the graph keeps their order.
    nodes = [n for n in graph.node if n.op_type in ("Conv", "MatMul") and n.input[1] in tensors]
    layers = _in_running_order(network)
    if len(nodes) != len(layers):
        raise ValueError("its layers differ")
    norms: dict[nn.Module, nn.BatchNorm2d] = {block.conv: block.norm for block in _blocks(network)}
    for node, layer in zip(nodes, layers):
        weight, *bias = (tensors[name] for name in node.input[1:])
        layer.weight.copy_(weight.T if isinstance(layer, nn.Linear) else weight)
        if layer in norms:
            ones = torch.ones(len(weight))
            _set_norm(norms[layer], 0 * ones, ones, ones, bias[0] if bias else 0 * ones)


def _blocks(network: Network) -> list[ConvBlock]:
    return [module for module in network.modules() if isinstance(module, ConvBlock)]


def _in_running_order(network: Network) -> list[nn.Conv2d | nn.Linear]:
    layers: list[nn.Conv2d | nn.Linear] = []
    weighted = (m for m in network.modules() if isinstance(m, (nn.Conv2d, nn.Linear)))
    with hooked(weighted, lambda layer, *_: layers.append(layer)):
        _, maps = network.trunk(torch.zeros(1, 3, 32, 32))
        network.embedder(network.embedder.sample(maps, torch.ones(1, 1, 4), torch.tensor(32.0))[0])
    return layers


def _unfold(network: Network, batches: Iterable[Tensor]) -> None:
    blocks = _blocks(network)
    moments: dict[nn.Module, list[Tensor]] = {block.conv: [] for block in blocks}

    def measure(conv: nn.Module, _: object, output: Tensor) -> None:
        moments[conv].append(torch.stack(torch.var_mean(output, (0, 2, 3), correction=0)))

    with hooked(moments, measure):
        for images in batches:
            network.trunk(images)
    for block in blocks:
        variances, means = torch.stack(moments[block.conv]).unbind(1)
        mean, variance = means.mean(0), variances.mean(0) + means.var(0, correction=0)
        gain = _FILTER_RMS / block.conv.weight.square().mean((1, 2, 3)).sqrt().clamp(min=1e-6)
        block.conv.weight.mul_(gain[:, None, None, None])
        spread = (gain**2 * variance + block.norm.eps).sqrt()
        _set_norm(block.norm, gain * mean, spread, spread / gain, block.norm.bias + mean)


def _set_norm(
    norm: nn.BatchNorm2d, mean: Tensor, spread: Tensor, scale: Tensor, bias: Tensor
) -> None:
    state = {"running_mean": mean, "running_var": spread**2 - norm.eps}
    norm.load_state_dict({**state, "weight": scale, "bias": bias}, strict=False)


def with_classes(network: Network, new: Network) -> Network:
    """Fill `new`, whose classes begin with the network's own, with all that the network knows."""
    state, old, fields = new.state_dict(), network.trunk.fields, new.trunk.fields
    with torch.no_grad():
        for name, tensor in network.state_dict().items():
            if name.startswith("trunk.heads."):
                rows = state[name].unflatten(0, (-1, fields))
                rows[:, :old] = tensor.unflatten(0, (-1, old))
                rows[:, old:] = _NEW_CLASS_PRIOR if name.endswith("bias") else 0
            else:
                state[name].copy_(tensor)
    return new
