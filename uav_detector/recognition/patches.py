"""An object's own pixels, cut so that they embed as they did in the frame."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from uav_detector.core import boxes, frames
from uav_detector.core.crops import cut_crops
from uav_detector.core.errors import EngineError, UserError
from uav_detector.detection.engine import GIVEN_BOXES, Engine

MARGIN = 64  # input pixels round the box: nearly all that the embedder's layers see
_CELL = 16  # patches keep their place on the grid of the coarsest layer that is sampled
_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 95]


class Patch(NamedTuple):
    """A JPEG at the scale that the network saw, and the object's box in it.

    The JPEG is grey: the blue, green and red planes one below the other. In a colour one, OpenCV
    4.5 always halves the colour's resolution, which changes a tiny object's embedding.
    """

    jpeg: bytes
    box: np.ndarray
    crop: np.ndarray | None = None  # for the crop embedder, from the frame itself; never stored

    def pixels(self) -> np.ndarray:
        """Return the picture as BGR."""
        image = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        if image is None or len(image) % 3:
            raise UserError("a picture in the gallery is damaged; build the gallery again")
        return np.dstack(np.split(image, 3))


def cut_patches(image: np.ndarray, xywh: np.ndarray, scale: float) -> list[Patch]:
    """Cut boxes out of a frame as the network sees it at `scale`."""
    scaled, factors = frames.rescale(image, scale)
    width, height = frames.size_of(scaled)
    seen = frames.pad(scaled, (frames.round_up(width), frames.round_up(height)))
    patches = []
    for box, crop in zip(boxes.clip(xywh * factors, (width, height)), cut_crops(image, xywh)):
        x, y = np.maximum((box[:2] - MARGIN) // _CELL, 0).astype(int) * _CELL
        right, bottom = np.ceil((box[:2] + box[2:] + MARGIN) / _CELL).astype(int) * _CELL
        jpeg = cv2.imencode(".jpg", np.vstack(cv2.split(seen[y:bottom, x:right])), _JPEG)[
            1
        ].tobytes()
        patches.append(Patch(jpeg, (box - (x, y, 0, 0)).astype(np.float32), crop))
    return patches


def embed_patches(engine: Engine, patches: Iterable[Patch]) -> np.ndarray:
    """Return each patch's embedding. Many share one pass, side by side on a sheet."""
    # A 16:9 sheet, so that the engine built for the usual camera serves here too.
    long_side = engine.info.long_side
    sheet_wh = engine.prepare(frames.input_size_for((16 * long_side, 9 * long_side), long_side))
    parts = []
    for sheet in _sheets(patches, sheet_wh):
        given = np.ones((GIVEN_BOXES, 4), np.float32)
        given[: len(sheet.boxes)] = sheet.boxes
        embeddings = engine.run(sheet.image, given, 1).embeddings
        parts.append(embeddings[-GIVEN_BOXES:][: len(sheet.boxes)].copy())
    if not all(np.isfinite(part).all() for part in parts):
        raise EngineError(f"{engine.name} returned NaN or infinity; check the model")
    return np.concatenate(parts)


class _Sheet:
    def __init__(self, size_wh: tuple[int, int]) -> None:
        self.image = np.full((size_wh[1], size_wh[0], 3), frames.PADDING, np.uint8)
        self.boxes: list[np.ndarray] = []
        self._taken = np.zeros((size_wh[1] // _CELL, size_wh[0] // _CELL), np.uint8)

    def place(self, image: np.ndarray, box: np.ndarray) -> bool:
        """Put a patch in the first place that is free, and tell whether there was one."""
        size = np.array(frames.size_of(image))
        w, h = -(-size // _CELL)
        sums = cv2.integral(self._taken)
        rows, columns = np.nonzero(sums[h:, w:] - sums[:-h, w:] == sums[h:, :-w] - sums[:-h, :-w])
        corners = np.column_stack([columns, rows])
        # A short margin means the frame's edge, which the network can sense: keep it at the edge.
        at_start = box[:2] < MARGIN - 0.01
        at_end = (size - box[:2] - box[2:] < MARGIN - 0.01) & ~at_start
        last = np.array(self._taken.shape[::-1]) - (w, h)
        corners = corners[~((at_start & (corners > 0)) | (at_end & (corners < last))).any(axis=1)]
        if not len(corners) or len(self.boxes) == GIVEN_BOXES:
            return False
        (column, row), (x, y) = corners[0], corners[0] * _CELL
        self._taken[row : row + h, column : column + w] = 1
        self.image[y : y + size[1], x : x + size[0]] = image
        self.boxes.append(box + np.array([x, y, 0, 0]))
        return True


def _sheets(patches: Iterable[Patch], size_wh: tuple[int, int]) -> Iterator[_Sheet]:
    sheet = _Sheet(size_wh)
    for patch in patches:
        image, box = patch.pixels(), patch.box
        fit = np.divide(size_wh, frames.size_of(image)).min()
        if fit < 1:
            image, factors = frames.rescale(image, fit)
            box = box * factors
        while not sheet.place(image, box):
            yield sheet
            sheet = _Sheet(size_wh)
    yield sheet
