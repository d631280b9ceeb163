"""The checkpoint file: all that a run needs to go on, and the averaged weights for export."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from uav_detector.core.storage import read_archive, write_archive
from uav_detector.detection.engine import ModelInfo
from uav_detector.engines.model_file import info_record, parse_info
from uav_detector.networks.network import Network

FILE_NAME = "checkpoint.npz"
BACKGROUND = "cohort"  # the part that holds the background embeddings
FORMAT_VERSION = 4
# What runs of earlier formats did where later ones have a setting.
_FORMAT_1_RECIPE = {
    "init": "", "epochs": 0, "weight_decay": 0.05, "schedule": "linear",
    "anchors": "8x16,22x16,38x38,96x80", "assignment": "auto", "positives": "four",
    "box_loss": "mmpw", "mmpw_weight": 0.55, "background_replacement": 0.0, "edge_noise": 0.0,
    "cutout": 0.0, "motion_blur": 0.0, "low_light": 0.0, "noise": 0.0, "upside_down": 0.0,
}  # fmt: skip
_FORMAT_2_RECIPE = {
    "minutes": 0.0, "zoom": 1.7, "roll": 0.0, "recolour": 0.0, "mixup": 0.0, "compression": 0.0,
}  # fmt: skip
_FORMAT_3_RECIPE = {
    "prune_to": "", "pretrained": "", "teacher": "", "backbone_rate": 0.25, "close_ups": 0.0,
    "quarter_turns": 0.0, "grey": 0.0, "optimiser": "adamw", "mix": [],
}  # fmt: skip


@dataclass(frozen=True)
class Checkpoint:
    """`states` maps a part of the run, such as `averaged`, to its tensors by name."""

    info: ModelInfo
    recipe: dict[str, Any]
    step: int
    done: float  # the share of the run
    states: Mapping[str, Mapping[str, Tensor]]

    def save(self, path: Path) -> None:
        """Write the file atomically."""
        header = {
            "info": info_record(self.info),
            "recipe": self.recipe,
            "step": self.step,
            "done": self.done,
        }
        arrays = {
            f"{part}:{name}": tensor.cpu().numpy()
            for part, state in self.states.items()
            for name, tensor in state.items()
        }
        write_archive(path, "checkpoint", FORMAT_VERSION, header, arrays)

    @classmethod
    def load(cls, path: Path) -> Checkpoint:
        """Read a checkpoint, or the one in a run's folder."""
        path = path / FILE_NAME if path.is_dir() else path
        header, arrays = read_archive(path, "checkpoint", FORMAT_VERSION)
        states: dict[str, dict[str, Tensor]] = {}
        for key, array in arrays.items():
            part, name = key.split(":")
            states.setdefault(part, {})[name] = torch.from_numpy(array)
        if header["format_version"] == 1:
            header["recipe"].update(_FORMAT_1_RECIPE)
            header["steps"] = header["recipe"]["steps"]
        if header["format_version"] <= 2:
            header["recipe"].update(_FORMAT_2_RECIPE)
            header["done"] = header["step"] / header["steps"]
        if header["format_version"] <= 3:
            header["recipe"].update(_FORMAT_3_RECIPE)
            header["recipe"].pop("simulated_cast", None)
        info = parse_info(header["info"], path)
        return cls(info, header["recipe"], header["step"], header["done"], states)

    def averaged_network(self) -> Network:
        """Return the moving average of the weights, ready for inference."""
        network = Network(self.info)
        network.load_state_dict(self.states["averaged"])
        return network.eval()


def stored_settings(folder: Path) -> dict[str, Any]:
    """Return the `TrainingSettings` of the run in a folder; none where there is no run."""
    recipe = Checkpoint.load(folder).recipe if (folder / FILE_NAME).exists() else {}
    return {name: value for name, value in recipe.items() if name not in ("labels", "mix")}
