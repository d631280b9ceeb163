"""What a user can set in each stage."""

from __future__ import annotations

from dataclasses import dataclass

from uav_detector.perception.boxes import WASSERSTEIN_WEIGHT
from uav_detector.settings import Settings, setting


@dataclass(frozen=True)
class ModelSettings(Settings):
    """Which model runs, and on what."""

    model: str = setting("", "A model file, or a shipped model's name; empty for the default.")
    engine: str = setting(
        "auto",
        "The runtime; auto takes TensorRT where it is installed.",
        choices=("auto", "tensorrt", "onnxruntime"),
    )


@dataclass(frozen=True)
class DetectorSettings(Settings):
    """From a frame to candidates."""

    min_score: float = setting(0.3, "Candidates below this score are dropped.", 0.001, 1)
    long_side: int = setting(
        0, "Pixels that a frame's longer side is scaled to; 0 for the model's own.", 0, 8192
    )
    tiles: int = setting(
        1, "Passes each way over a large frame, each of that size; 1 for a single one.", 1, 16
    )


@dataclass(frozen=True)
class NmsSettings(Settings):
    """From candidates to objects."""

    nms: str = setting("mmpw", "The measure of overlap.", choices=("mmpw", "iou"))
    mmpw_threshold: float = setting(0.2, "MMPW above which the weaker box is dropped.", 0.01, 1)
    iou_threshold: float = setting(0.5, "IoU above which the weaker box is dropped.", 0.01, 1)
    mmpw_weight: float = setting(
        WASSERSTEIN_WEIGHT, "Share of the Wasserstein term in MMPW.", 0.01, 1
    )


@dataclass(frozen=True)
class ClassifierSettings(Settings):
    """From objects to labels."""

    gallery: str = setting("", "The gallery file; empty for the shipped one.")
