"""The names of extracted pictures, which say where in which flight each was taken."""

from __future__ import annotations

import re
import unicodedata
from decimal import Decimal
from pathlib import Path

from uav_detector.core.clock import SECOND
from uav_detector.core.frame import Frame

_NAME = re.compile(r"(?:(?P<flight>.+)_[0-9]{6,}_)?(?P<stamp>[0-9]{1,19}(?:\.[0-9]{1,9})?)")


def flight_name(source: Path) -> str:
    """Return a bag's or video's name in characters that every labelling tool keeps."""
    path = source.resolve()
    name = unicodedata.normalize("NFC", path.name if path.is_dir() else path.stem)
    return re.sub(r"[^\w-]+", "-", name)


def picture_name(flight: str, frame: Frame) -> str:
    """Return `FLIGHT_INDEX_NANOSECONDS.jpg`."""
    return f"{flight}_{frame.name:06}_{frame.stamp}.jpg"


def origin(name: str) -> tuple[str | None, int] | None:
    """Return a picture's flight and stamp. A bare stamp, in seconds if it has a point, does too."""
    found = _NAME.fullmatch(unicodedata.normalize("NFC", Path(name).stem))
    if not found:
        return None
    return found["flight"], int(Decimal(found["stamp"]) * (SECOND if "." in found["stamp"] else 1))
