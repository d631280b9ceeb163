"""A network together with all that it is trained to do."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from uav_detector.networks.network import Network
from uav_detector.perception.labels import class_of
from uav_detector.training.crops import Crop, as_images
from uav_detector.training.detection_loss import detection_loss
from uav_detector.training.embedding_loss import EmbeddingLoss
from uav_detector.training.settings import TrainingSettings


class Objective(nn.Module):
    """Maps a batch to its loss terms. Only the trunk runs in `precision`."""

    def __init__(
        self,
        network: Network,
        labels: Sequence[str],
        settings: TrainingSettings,
        precision: torch.dtype,
    ) -> None:
        super().__init__()
        self.network, self._settings, self._precision = network, settings, precision
        self._class_of_label = np.array([network.info.classes.index(class_of(n)) for n in labels])
        self.embedding_loss = EmbeddingLoss(self._class_of_label, settings.embedding)

    def forward(self, crops: Sequence[Crop]) -> dict[str, Tensor]:
        network, device = self.network, self.embedding_loss.proxies.device
        with torch.autocast(device.type, self._precision, self._precision != torch.float32):
            heads, maps = network.trunk(as_images(crops).to(device))
        table = network.table(heads)
        return {
            **detection_loss(table, crops, self._class_of_label, network.info, self._settings),
            **self.embedding_loss(network.embedder, maps, crops),
        }
