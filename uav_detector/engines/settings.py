"""What a user can set of the model and its runtime."""

from __future__ import annotations

from dataclasses import dataclass

from uav_detector.core.settings import Settings, setting

NETWORK = "network"  # the embedder inside the detector's model


@dataclass(frozen=True)
class ModelSettings(Settings):
    """Which model runs, and on what."""

    model: str = setting("", "A model file, or a shipped model's name; empty for the default.")
    engine: str = setting(
        "auto",
        "The runtime; auto takes TensorRT where it is installed.",
        choices=("auto", "tensorrt", "onnxruntime"),
    )
    int8: bool = setting(True, "On the CPU, run in 8-bit integers if the model is calibrated.")
    embedder: str = setting(
        "", "A crop embedder's file, or network for the model's own; empty for the shipped one."
    )
