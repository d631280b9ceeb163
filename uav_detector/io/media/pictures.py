"""Picture files."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from uav_detector.core.errors import BadFrameError, UserError
from uav_detector.core.storage import replacing
from uav_detector.messages.images import decode_compressed

SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"})
_WRITTEN_AS = {
    **{suffix: suffix for suffix in (".png", ".bmp", ".tif", ".tiff", ".webp")},
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), ".jpg"),
}
_ORIENTATION, _QUARTER_TURNS = 0x0112, (5, 6, 7, 8)  # an EXIF tag, and values of it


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
        raise BadFrameError(f"{path} is not a readable picture: {error}") from error


def picture_size(path: Path) -> tuple[int, int]:
    """Return the width and height that `read_picture` would give, from the file's header alone."""
    from PIL import Image

    try:
        with Image.open(path) as picture:
            # The base class's method, as a PNG's own would decode it.
            turned = Image.Image.getexif(picture).get(_ORIENTATION) in _QUARTER_TURNS
            return (picture.height, picture.width) if turned else picture.size
    except (OSError, Image.DecompressionBombError) as error:
        raise BadFrameError(f"{path} is not a readable picture; replace or remove it") from error


def writable_name(name: str) -> str:
    """Return the name for a drawn-on copy of a picture: its own, if that format is written."""
    return name if Path(name).suffix.lower() in _WRITTEN_AS else f"{name}.png"


def write_picture(path: Path, image: np.ndarray) -> None:
    """Write a picture in the format that its suffix names."""
    if not (suffix := _WRITTEN_AS.get(path.suffix.lower())):
        raise UserError(f"{path} is no name for a picture to write; end it in .jpg or .png")
    with replacing(path) as scratch:
        scratch.write_bytes(cv2.imencode(suffix, image)[1].tobytes())
