"""TIFF in any layout. OpenCV refuses some, and scrambles deep samples that lie in planes."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC

from uav_detector.core import limits
from uav_detector.messages.images import to_bgr, too_large

_ORIENTATION = 274
_MOST_BANDS = 4  # at the largest size; a smaller picture may have more


def pages(path: Path) -> list[int]:
    """Return the pages that are pictures, and not another's thumbnail, overview or mask."""
    with tifffile.TiffFile(path) as file:
        kinds = [page.aspage().subfiletype for page in file.pages]
    extra = tifffile.FILETYPE.REDUCEDIMAGE | tifffile.FILETYPE.MASK
    return [number for number, kind in enumerate(kinds) if not kind & extra] or [0]


def size(path: Path) -> tuple[int, int, int]:
    """Return the first picture's width, height and EXIF orientation."""
    with tifffile.TiffFile(path) as file:
        page = file.pages[pages(path)[0]].aspage()
        return page.imagewidth, page.imagelength, page.tags.valueof(_ORIENTATION, 1)


def read(path: Path, number: int) -> tuple[np.ndarray, int]:
    """Return a page in 8-bit BGR, and its EXIF orientation. Of bands, the first is the picture.

    Raises:
        NotImplementedError: Its colours or its compression are for another library.

    """
    with tifffile.TiffFile(path) as file:
        page = file.pages[number].aspage()
        pixels = page.imagewidth * page.imagelength
        if pixels > limits.PIXELS or page.size > _MOST_BANDS * limits.PIXELS:
            raise too_large()
        if max(np.add(page.dataoffsets, page.databytecounts)) > file.filehandle.size:
            raise ValueError("it is cut short")
        if page.compression not in tifffile.TIFF.DECOMPRESSORS:
            raise NotImplementedError
        # Planes, depth, rows, columns and interleaved samples.
        planes = page.asarray(squeeze=False)[:, 0]
        samples = np.moveaxis(planes, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
        return _bgr(samples, page), page.tags.valueof(_ORIENTATION, 1)


def _bgr(samples: np.ndarray, page: tifffile.TiffPage) -> np.ndarray:
    kind = page.photometric
    if kind == PHOTOMETRIC.PALETTE and page.colormap is not None:
        colours = page.colormap[::-1].T >> (8 if page.colormap.max() > 255 else 0)
        return colours.astype(np.uint8)[samples[..., 0].astype(int)]
    if page.bitspersample < 8:
        samples = samples.astype(np.uint8) * (255 // (2**page.bitspersample - 1))
    # JPEG's own decoder has made RGB of its YCbCr.
    is_jpeg = page.compression in (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG)
    if kind == PHOTOMETRIC.RGB or (kind == PHOTOMETRIC.YCBCR and is_jpeg):
        return to_bgr(np.ascontiguousarray(samples[..., 2::-1]))
    if kind not in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE):
        raise NotImplementedError
    # GDAL marks even red, green and blue as plain bands, unless they have 8 bits.
    bands = samples[..., ::-1] if samples.shape[2] == 3 else samples[..., 0]
    image = to_bgr(np.ascontiguousarray(bands))
    return 255 - image if kind == PHOTOMETRIC.MINISWHITE else image
