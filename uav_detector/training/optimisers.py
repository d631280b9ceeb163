"""The optimisers of a run: AdamW, and Muon for the weight matrices."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_ADAM_RMS = 0.2  # the usual size of AdamW's update, at which Muon can share its rate and decay
_QUINTIC, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5
_NARROWEST = 32  # a layer with fewer outputs is a head or a stem, whose rows are not alike


def orthogonalised(matrix: Tensor) -> Tensor:
    """Return the matrix with its singular values brought near 1, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = _QUINTIC
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Muon(torch.optim.Optimizer):
    """Orthogonalised momentum (Jordan and others, 2024). torch's own takes no convolutions."""

    def __init__(self, groups: list[dict[str, Any]], precision: torch.dtype) -> None:
        super().__init__(groups, {"lr": 0.0})
        self._precision = precision

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                if not (state := self.state[weight]):
                    state["momentum"] = torch.zeros_like(weight)
                ahead = weight.grad.lerp(
                    state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM
                )
                update = orthogonalised(ahead.flatten(1).to(self._precision))
                size = _ADAM_RMS * math.sqrt(max(update.shape))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update.reshape(weight.shape), alpha=-group["lr"] * size)


class Optimisers:
    """All that moves a module's parameters. `share` gives a parameter's part of the learning rate.

    With a `muon` precision, the hidden layers' weights take Muon; all else takes AdamW.
    """

    def __init__(
        self,
        module: nn.Module,
        share: Callable[[str], float],
        weight_decay: float,
        muon: torch.dtype | None,
    ) -> None:
        layers = (m for m in module.modules() if muon and isinstance(m, (nn.Conv2d, nn.Linear)))
        hidden = {m.weight for m in layers if len(m.weight) >= _NARROWEST and m.weight.shape[1] > 3}

        def groups(named: Iterable[tuple[str, Tensor]]) -> list[dict[str, Any]]:
            alike: dict[tuple[float, bool], list[Tensor]] = defaultdict(list)
            for name, parameter in named:
                alike[-share(name), parameter.ndim <= 1].append(parameter)
            return [
                {"params": own, "share": -key, "weight_decay": 0.0 if flat else weight_decay}
                for (key, flat), own in sorted(alike.items())
            ]

        named = list(module.named_parameters())
        rest = groups(item for item in named if item[1] not in hidden)
        self.parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(rest, fused=True)]
        if muon:
            self.parts.append(Muon(groups(item for item in named if item[1] in hidden), muon))

    def set_rate(self, rate: float) -> None:
        """Give each group its share of this learning rate."""
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = rate * group["share"]

    def moments(self) -> list[tuple[Tensor, dict[str, Tensor]]]:
        """Return each parameter with its optimiser's own state of it, in a fixed order."""
        return [
            (parameter, part.state[parameter])
            for part in self.parts
            for group in part.param_groups
            for parameter in group["params"]
        ]
