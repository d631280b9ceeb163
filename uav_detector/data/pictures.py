"""Picture files."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from uav_detector.errors import BadFrameError
from uav_detector.messages.images import decode_compressed
from uav_detector.storage import replacing

SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"})


def list_pictures(folder: Path) -> list[Path]:
    """Return a folder's pictures by name. Hidden files, such as macOS's `._a.jpg`, are none."""
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
    )


def read_picture(path: Path) -> np.ndarray:
    """Return a picture as 8-bit BGR, turned as its EXIF data says."""
    try:
        return decode_compressed(np.fromfile(path, np.uint8))
    except BadFrameError as error:
        raise BadFrameError(f"{path} is not a readable picture; replace or remove it") from error


def write_picture(path: Path, image: np.ndarray) -> None:
    """Write a picture in the format that its suffix names."""
    with replacing(path) as scratch:
        scratch.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
