"""The training recipe."""

from __future__ import annotations

from dataclasses import dataclass

from uav_detector.settings import Settings, setting


@dataclass(frozen=True)
class TrainingSettings(Settings):
    """The defaults made the shipped model."""

    arch: str = setting("adcsp-nano", "The network.", choices=("adcsp-nano",))
    steps: int = setting(18000, "Optimiser steps.", 1, 10**8)
    pairs: int = setting(8, "Places in a batch; each is cut out twice, differently.", 1, 1024)
    crop: int = setting(256, "Side of a training crop in pixels, a multiple of 32.", 64, 2048)
    long_side: int = setting(1216, "What a frame's longer side is scaled to.", 64, 8192)
    learning_rate: float = setting(4e-3, "AdamW's peak rate.", 0, 1)
    simulated_share: float = setting(0.1, "Share of crops from rendered frames.", 0, 0.9)
    embedding: str = setting(
        "full", "The embedder's losses; triplet is the paper's alone.", choices=("full", "triplet")
    )
    seed: int = setting(0, "Seeds the weights and the crops.", 0, 2**32)
