"""What the crop embedder is taught."""

from __future__ import annotations

from torch import Tensor, nn
from torch.nn import functional

from uav_detector.networks.crop_embedder import WIDTH, CropOutputs
from uav_detector.training.embedder.batches import LEGIBLE, CropBatch
from uav_detector.training.embedding_loss import view_loss

_CUT_WEIGHT = 0.4
_SMOOTHING = 0.05
_IDENTITY, _WHOLE = 0.5, 0.3  # against the sub-class's term


class CropLoss(nn.Module):
    """The sub-class, which object it is, whether it is one at all, and whether it is whole."""

    def __init__(self, labels: int) -> None:
        super().__init__()
        self.classifier = nn.Linear(WIDTH, labels)

    def forward(self, outputs: CropOutputs, batch: CropBatch) -> dict[str, Tensor]:
        real, at_edge = batch.labels >= 0, ~batch.whole.isnan()
        weights = (batch.sizes / LEGIBLE).clamp(max=1).square()
        weights = (weights * (1 - (1 - _CUT_WEIGHT) * (batch.whole == 0)))[real]
        named = functional.cross_entropy(
            self.classifier(outputs.features[real]),
            batch.labels[real],
            reduction="none",
            label_smoothing=_SMOOTHING,
        )
        appearance = functional.normalize(outputs.appearance[real].float())
        # Each side counts the same, so that the logit is a ratio of likelihoods.
        sides = (1 / real.sum()).where(real, 1 / (~real).sum()) / 2
        binary = functional.binary_cross_entropy_with_logits
        whole = binary(outputs.logits[at_edge, 1], batch.whole[at_edge], reduction="sum")
        return {
            "sub-class": (named * weights).sum() / weights.sum(),
            "identity": _IDENTITY * view_loss(appearance, batch.identities[real], weights),
            "object": binary(outputs.logits[:, 0], real.float(), sides, reduction="sum"),
            "whole": _WHOLE * whole / at_edge.sum().clamp(min=1),
        }
