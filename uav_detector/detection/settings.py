"""What a user can set in detection."""

from __future__ import annotations

from dataclasses import dataclass

from uav_detector.core.boxes import WASSERSTEIN_WEIGHT
from uav_detector.core.settings import Settings, setting


@dataclass(frozen=True)
class DetectorSettings(Settings):
    """From a frame to candidates."""

    min_score: float = setting(
        0.3, "Objects below this score are not reported.", 0.001, 1, live=True
    )
    long_side: int = setting(
        0, "Pixels that a frame's longer side is scaled to; 0 for the model's own.", 0, 8192
    )
    tiles: int = setting(
        1, "Passes each way over a large frame, each of that size; 1 for a single one.", 1, 16
    )


@dataclass(frozen=True)
class NmsSettings(Settings):
    """From candidates to objects."""

    nms: str = setting(
        "auto",
        "With mmpw, either measure drops a box; with iou, that alone. Auto is mmpw for our models, "
        "and a YOLO's own NMS for it.",
        choices=("auto", "mmpw", "iou"),
        live=True,
    )
    mmpw_threshold: float = setting(
        0.3, "MMPW above which the weaker box is dropped.", 0.01, 1, live=True
    )
    iou_threshold: float = setting(
        0.5, "IoU above which the weaker box is dropped.", 0.01, 1, live=True
    )
    mmpw_weight: float = setting(
        WASSERSTEIN_WEIGHT, "Share of the Wasserstein term in MMPW.", 0.01, 1, live=True
    )
