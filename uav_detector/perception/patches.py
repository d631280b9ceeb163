"""An object's own pixels, cut so that they embed as they did in the frame."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from uav_detector.errors import EngineError, UserError
from uav_detector.perception import frames
from uav_detector.perception.engine import GIVEN_BOXES, Engine

MARGIN = 48  # input pixels round the box: nearly all that the embedder's layers see
_PHASE = 16  # patches keep their place on the grid of the coarsest layer that is sampled
# Quality 95 and no chroma subsampling. The second option is a number because OpenCV 4.5, which
# ignores it, has no name for it.
_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 95, 7, 0x111111]


class Patch(NamedTuple):
    """A JPEG at the scale that the network saw, and the object's box in it."""

    jpeg: bytes
    box: np.ndarray

    def pixels(self) -> np.ndarray:
        """Return the picture as BGR."""
        image = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR)
        if image is None:
            raise UserError("a picture in the gallery is damaged; build the gallery again")
        return image


def cut_patches(scaled: np.ndarray, xywh: np.ndarray) -> list[Patch]:
    """Cut boxes out of a frame that has the network's scale."""
    border = MARGIN + _PHASE
    padded = cv2.copyMakeBorder(
        scaled, border, border, border, border, cv2.BORDER_CONSTANT, value=(frames.PADDING,) * 3
    )
    patches = []
    for box in xywh + np.array([border, border, 0, 0]):
        x, y = ((box[:2] - MARGIN) // _PHASE * _PHASE).astype(int)
        right, bottom = np.ceil(box[:2] + box[2:] + MARGIN).astype(int)
        jpeg = cv2.imencode(".jpg", padded[y:bottom, x:right], _JPEG)[1].tobytes()
        patches.append(Patch(jpeg, (box - (x, y, 0, 0)).astype(np.float32)))
    return patches


def embed_patches(engine: Engine, patches: Iterable[Patch]) -> np.ndarray:
    """Return each patch's embedding. Many share one pass, side by side on a sheet."""
    # A 16:9 sheet, so that the engine built for the usual camera serves here too.
    long_side = engine.info.long_side
    sheet_wh = engine.prepare(frames.input_size_for((16 * long_side, 9 * long_side), long_side))
    parts = []
    for sheet, placed in _sheets(patches, sheet_wh):
        given = np.ones((GIVEN_BOXES, 4), np.float32)
        given[: len(placed)] = placed
        parts.append(engine.run(sheet, given).embeddings[-GIVEN_BOXES:][: len(placed)].copy())
    embeddings = np.concatenate(parts)
    if not np.isfinite(embeddings).all():
        raise EngineError(f"{engine.name} returned NaN or infinity; check the model")
    return embeddings


def _sheets(
    patches: Iterable[Patch], size_wh: tuple[int, int]
) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
    blank = np.full((size_wh[1], size_wh[0], 3), frames.PADDING, np.uint8)
    sheet = blank.copy()
    placed: list[np.ndarray] = []
    x = y = next_row = 0
    for patch in patches:
        image, box = patch.pixels(), patch.box
        fit = np.divide(size_wh, frames.size_of(image)).min()
        if fit < 1:
            image, factors = frames.rescale(image, fit)
            box = box * factors
        width, height = frames.size_of(image)
        if x + width > size_wh[0]:
            x, y = 0, next_row
        if y + height > size_wh[1] or len(placed) == GIVEN_BOXES:
            yield sheet, placed
            sheet, placed = blank.copy(), []
            x = y = next_row = 0
        sheet[y : y + height, x : x + width] = image
        placed.append(box + np.array([x, y, 0, 0]))
        x += frames.round_up(width, _PHASE)
        next_row = max(next_row, y + frames.round_up(height, _PHASE))
    yield sheet, placed
