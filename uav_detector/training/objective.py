"""A network together with all that it is trained to do."""

from __future__ import annotations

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
        precision: torch.dtype,
    ) -> None:
        super().__init__()
        self.network, self._settings, self._precision = network, settings, precision
        self.embedding_loss = EmbeddingLoss(class_of_label, settings.embedding)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        network, device = self.network, batch.pixels.device
        with torch.autocast(device.type, self._precision, self._precision != torch.float32):
            heads, maps = network.trunk(batch.images)
        return {
            **detection_loss(network.table(heads), batch, network.info, self._settings),
            **self.embedding_loss(network.embedder, maps, batch),
        }
