"""Where the files that ship with the package are."""

from __future__ import annotations

import os
from pathlib import Path

from uav_detector.core.errors import UserError

DEFAULT_MODEL, _DEFAULT_EMBEDDER = "convnext-slim", "crops"
MODEL_VARIABLE = "UAV_DETECTOR_MODEL"  # names another model as this machine's default


def shipped_file(name: str) -> Path:
    """Return `models/...` or `config/...` from a checkout, a pip install or a colcon install."""
    parents = Path(__file__).resolve().parents
    for root in (parents[2], *(parent / "share" / "uav_detector" for parent in parents)):
        if (root / "package.xml").is_file() and (root / name).exists():
            return root / name
    raise UserError(f"the shipped file {name} is missing; install uav_detector again")


def named_file(given: str, folder: str, suffix: str) -> Path:
    """Return the user's file, or else the one of that name in a shipped folder."""
    path = Path(given).expanduser()
    if path.is_file() or path.suffix or path.name != given:
        return path
    shipped = {file.stem: file for file in shipped_file(folder).glob(f"*{suffix}")}
    if given not in shipped:
        raise UserError(f"{given}: no such file; give a path, or {' or '.join(sorted(shipped))}")
    return shipped[given]


def model_path(given: str) -> Path:
    """Return the model that a setting names; empty means the default one."""
    return named_file(given or os.environ.get(MODEL_VARIABLE) or DEFAULT_MODEL, "models", ".onnx")


def embedder_path(given: str) -> Path:
    """Return the crop embedder that a setting names; empty means the shipped one."""
    return named_file(given or _DEFAULT_EMBEDDER, "models/embedders", ".onnx")


def gallery_path(given: str) -> Path:
    """Return the gallery that a setting names; empty means the shipped crop embedder's."""
    return Path(given).expanduser() if given else embedder_path("").with_suffix(".gallery")


def shipped_galleries() -> list[Path]:
    """Return the crop embedder's gallery, and then that of each model's own embedder."""
    return [gallery_path(""), *sorted(shipped_file("models").glob("*.gallery"))]
