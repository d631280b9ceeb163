"""Ground is searched where a person would have been large enough for the model to find."""

from __future__ import annotations

import json
import math
from pathlib import Path

from uav_detector.core.shipped import shipped_file

# Metres, as the root of their outline's width times its height: an adult who sits or is curled
# up, or who stands and is seen from steeply above.
PERSON_SIZE = 0.7


def _measured() -> dict[str, int]:
    records = json.loads(shipped_file("models/person_sizes.json").read_text())
    return {name: record["pixels"] for name, record in records.items()}


def measured_pixels(model: Path) -> int | None:
    """Return the size from which a shipped model finds a person, in the network's pixels."""
    is_shipped = model.resolve().parent == shipped_file("models").resolve()
    return _measured().get(model.stem) if is_shipped else None


def assumed_pixels() -> int:
    """Return the size for a model that has not been measured: the largest of those that have."""
    return max(_measured().values())


def greatest_height(focal: float, scale: float, pitch: float, pixels_a_metre: float) -> float:
    """Return the metres above level ground up to which the middle of the frame is searched.

    Args:
        focal: The camera's focal length, in its own pixels.
        scale: The network's pixels for each of those.
        pitch: Degrees below the horizon.
        pixels_a_metre: Those that the model needs, over the person's size.

    """
    return focal * min(scale, 1.0) / pixels_a_metre * math.sin(math.radians(pitch))
