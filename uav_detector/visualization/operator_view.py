"""What the operator sees: the annotated frame, a strip of alerts, and a banner."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from uav_detector.visualization.annotate import ALERTED, KNOWN, UNKNOWN, caption

WIDTH = 960  # pixels
STATE_COLOURS = {"new": ALERTED, "acknowledged": UNKNOWN, "named": KNOWN, "false": (140, 140, 140)}
FINE, WARNING, FAULT = (60, 110, 30), (0, 130, 200), (20, 20, 200)
_TILE, _LINE = 120, 18
_WHITE = (195, 195, 195)


class Tile(NamedTuple):
    """One alert in the strip."""

    picture: np.ndarray | None
    state: str
    title: str
    label: str


def with_strip(image: np.ndarray, tiles: Sequence[Tile]) -> np.ndarray:
    """Return the picture, centred in `WIDTH`, over as many close-ups as fit."""
    spare = WIDTH - image.shape[1]
    image = np.pad(image, ((0, 0), (spare // 2, spare - spare // 2), (0, 0)))
    strip = np.full((_TILE + _LINE, WIDTH, 3), 24, np.uint8)
    for index, tile in enumerate(tiles[: WIDTH // _TILE]):
        cell = np.full((_TILE + _LINE, _TILE, 3), 24, np.uint8)
        if tile.picture is not None:
            cell[:_TILE] = cv2.resize(tile.picture, (_TILE, _TILE), interpolation=cv2.INTER_AREA)
        colour = STATE_COLOURS[tile.state]
        cv2.rectangle(cell, (1, 1), (_TILE - 2, _TILE - 2), colour, 2)
        caption(cell, tile.title, (3, _LINE), _WHITE, 0.45)
        caption(cell, tile.label, (1, _TILE + _LINE - 2), colour, 0.38)
        strip[:, index * _TILE : (index + 1) * _TILE] = cell
    return np.vstack([image, strip])


def blank(text: str) -> np.ndarray:
    """Return what stands in for a picture that there is not."""
    image = np.full((WIDTH * 9 // 16, WIDTH, 3), 48, np.uint8)
    caption(image, text, (40, len(image) // 2), ALERTED, 1.2)
    return image


def with_banner(
    image: np.ndarray, headline: str, colour: tuple[int, int, int], lines: Sequence[str]
) -> np.ndarray:
    """Return the picture between a headline and some lines. After a `FAULT` it is greyed out."""
    if colour == FAULT:
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) // 2, cv2.COLOR_GRAY2BGR)
    banner = np.full((40, image.shape[1], 3), colour, np.uint8)
    size = min(0.8, 52 / max(len(headline), 1))
    cv2.putText(
        banner,
        headline,
        (10, 28),
        cv2.FONT_HERSHEY_SIMPLEX,
        size,
        (255,) * 3,
        1 + (size > 0.6),
        cv2.LINE_AA,
    )
    footer = np.full((len(lines) * (_LINE + 2) + 4, image.shape[1], 3), 24, np.uint8)
    for row, line in enumerate(lines, 1):
        caption(footer, line, (8, row * (_LINE + 2)), _WHITE, 0.48)
    return np.vstack([banner, image, footer])
