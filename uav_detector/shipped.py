"""Where the files that ship with the package are."""

from __future__ import annotations

from pathlib import Path

from uav_detector.errors import UserError

DEFAULT_MODEL = "adcsp-nano"


def shipped_file(name: str) -> Path:
    """Return `models/...` or `config/...` from a checkout, a pip install or a colcon install."""
    parents = Path(__file__).resolve().parents
    for root in (parents[1], *(parent / "share" / "uav_detector" for parent in parents)):
        if (root / "package.xml").is_file() and (root / name).is_file():
            return root / name
    raise UserError(f"the shipped file {name} is missing; install uav_detector again")


def model_path(given: str) -> Path:
    """Return the model that a setting names; empty means the shipped one."""
    return Path(given).expanduser() if given else shipped_file(f"models/{DEFAULT_MODEL}.onnx")


def gallery_path(given: str) -> Path:
    """Return the gallery that a setting names; empty means the shipped one."""
    return Path(given).expanduser() if given else shipped_file(f"models/{DEFAULT_MODEL}.gallery")
