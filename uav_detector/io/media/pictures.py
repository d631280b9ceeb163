"""Picture files."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from uav_detector.core import limits
from uav_detector.core.errors import BadFrameError, UserError
from uav_detector.core.storage import replacing
from uav_detector.io.media.libraries import REMEDY, installed
from uav_detector.messages.images import decode_compressed, too_large

if TYPE_CHECKING:
    from PIL import Image

_TIFF = (".tif", ".tiff")
_WRITTEN_AS = {
    **{suffix: suffix for suffix in (".png", ".bmp", ".webp", *_TIFF)},
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), ".jpg"),
}
_BY_OPENCV = (
    ".jif", ".mpo", ".dib", ".apng", ".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx", ".pbm", ".pgm",
    ".ppm", ".pnm", ".pam", ".pfm", ".sr", ".ras", ".hdr", ".pic", ".avif", ".gif",
)  # fmt: skip
_BY_PILLOW = (".avif", ".gif", ".tga", ".pcx", ".qoi", ".sgi", ".psd", ".dds")
_MAY_MOVE = (".gif", ".apng", ".webp", ".avif")
SUFFIXES = frozenset({*_WRITTEN_AS, *_BY_OPENCV, *_BY_PILLOW})
ORIENTATION = 0x0112  # an EXIF tag
# For each of its values: whether the picture is mirrored, and then its quarter turns to the left.
TURNS = {
    2: (True, 0),
    3: (False, 2),
    4: (True, 2),
    5: (True, 1),
    6: (False, 3),
    7: (True, 3),
    8: (False, 1),
}


def list_pictures(folder: Path) -> list[Path]:
    """Return a folder's pictures by name. Hidden files, such as macOS's `._a.jpg`, are none."""
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and not path.is_dir()
    )


def is_still(path: Path) -> bool:
    """Tell whether a file has a picture's name, and is no animation."""
    if path.suffix.lower() in _MAY_MOVE and installed("pillow"):
        with suppress(BadFrameError), opened(path) as picture:
            return not getattr(picture, "is_animated", False)
    return path.suffix.lower() in SUFFIXES


def pages(path: Path) -> list[int]:
    """Return the pages of a file to give to `read_picture`. Only a TIFF can have several."""
    if _is_tiff(path):
        from uav_detector.io.media import tiff

        with suppress(BadFrameError), _reading(path):  # `read_picture` will name the fault
            return tiff.pages(path)
    return [0]


def read_picture(path: Path, page: int | None = None) -> np.ndarray:
    """Return a picture as 8-bit BGR, turned as its EXIF data says."""
    if _is_tiff(path):
        from uav_detector.io.media import tiff

        page = pages(path)[0] if page is None else page
        with _reading(path), suppress(NotImplementedError):  # such as CMYK, which is Pillow's
            return _turned(*tiff.read(path, page))
    elif path.suffix.lower() not in _BY_PILLOW or not installed("pillow"):
        with _reading(path):
            return decode_compressed(np.fromfile(path, np.uint8))
    with opened(path) as picture:
        from PIL import ImageOps

        picture.seek(picture.tell() + (page or 0))
        upright = ImageOps.exif_transpose(picture).convert("RGB")
        return cv2.cvtColor(np.asarray(upright), cv2.COLOR_RGB2BGR)


def picture_size(path: Path) -> tuple[int, int]:
    """Return the width and height that `read_picture` would give, from the file's header alone."""
    if _is_tiff(path):
        from uav_detector.io.media import tiff

        with _reading(path):
            width, height, orientation = tiff.size(path)
    else:
        try:
            with opened(path) as picture:
                (width, height), orientation = picture.size, exif_of(picture).get(ORIENTATION, 1)
        except BadFrameError:  # a format that only OpenCV reads
            return read_picture(path).shape[1::-1]
    return (height, width) if TURNS.get(orientation, (False, 0))[1] % 2 else (width, height)


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """Yield Pillow's view of a picture, whose pixels it has not yet read."""
    from PIL import Image

    # Pillow warns of a size that is within our limit, and of each odd EXIF tag.
    with _reading(path), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with Image.open(path) as picture:
            if picture.width * picture.height > limits.PIXELS:
                raise too_large()
            yield picture


def exif_of(picture: Image.Image) -> Image.Exif:
    """Return an open picture's EXIF tags. A PNG's own method would decode it."""
    from PIL import Image

    return Image.Image.getexif(picture)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each decoder has errors of its own
        remedy = "" if installed("pillow") else f". For rarer formats, {REMEDY}"
        cause = error if isinstance(error, BadFrameError) else f"{error}; replace or remove it"
        raise BadFrameError(f"{path} is not a readable picture: {cause}{remedy}") from error


def _is_tiff(path: Path) -> bool:
    if path.suffix.lower() not in _TIFF or not (installed("tifffile") and installed("imagecodecs")):
        return False
    with suppress(OSError), path.open("rb") as file:
        return file.read(2) in (b"II", b"MM")
    return False


def _turned(image: np.ndarray, orientation: int) -> np.ndarray:
    mirrored, turns = TURNS.get(orientation, (False, 0))
    return np.ascontiguousarray(np.rot90(image[:, ::-1] if mirrored else image, turns))


def writable_name(name: str) -> str:
    """Return the name for a drawn-on copy of a picture: its own, if that format is written."""
    return name if Path(name).suffix.lower() in _WRITTEN_AS else f"{name}.png"


def write_picture(path: Path, image: np.ndarray) -> None:
    """Write a picture in the format that its suffix names."""
    if not (suffix := _WRITTEN_AS.get(path.suffix.lower())):
        raise UserError(f"{path} is no name for a picture to write; end it in .jpg or .png")
    with replacing(path) as scratch:
        scratch.write_bytes(cv2.imencode(suffix, image)[1].tobytes())
