"""A network together with all that it is trained to do."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from uav_detector.networks.network import Network
from uav_detector.training.batch import Batch
from uav_detector.training.detection_loss import detection_loss
from uav_detector.training.embedding_loss import EmbeddingLoss
from uav_detector.training.settings import TrainingSettings


class Objective(nn.Module):
    """Maps a batch to its loss terms. Only the trunk runs in `precision`."""

    def __init__(
        self,
        network: Network,
        class_of_label: np.ndarray,
        settings: TrainingSettings,
    ) -> None:
        super().__init__()
        self.network, self._settings, self.precision = network, settings, torch.float32
        self.embedding_loss = EmbeddingLoss(class_of_label, settings.embedding)
        self._losses: Callable[..., dict[str, Tensor]] | None = None  # compiled

    def fuse(self, on_gpu: bool) -> None:
        """Compile the trunk and the losses, whose many small kernels would keep a GPU waiting.

        The trunk's shapes are fixed, so on a GPU each of its two passes is one CUDA graph.
        """
        self.network.trunk.compile(dynamic=False, mode="reduce-overhead" if on_gpu else None)
        self._losses = torch.compile(self.losses, dynamic=True)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        device = batch.pixels.device
        with torch.autocast(device.type, self.precision, self.precision != torch.float32):
            heads, maps = self.network.trunk(batch.images)
        return (self._losses or self.losses)(heads, maps, batch)

    def losses(self, heads: list[Tensor], maps: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        """Return the loss terms for what the trunk gave."""
        network = self.network
        return {
            **detection_loss(network.table(heads), batch, network.info, self._settings),
            **self.embedding_loss(network.embedder, maps, batch),
        }
