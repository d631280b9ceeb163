"""The `desk` extra's readers. Without them, OpenCV reads the common pictures and videos."""

from __future__ import annotations

from functools import lru_cache
from importlib import metadata

REMEDY = "install this package with its [desk] extra"
# A system's own copies may be years older than those that the extra asks for.
_OLDEST = {"av": 17, "pillow": 11, "tifffile": 2025, "imagecodecs": 2024}


@lru_cache(maxsize=None)
def installed(library: str) -> bool:
    """Tell whether a library is there, and is recent enough."""
    try:
        return int(metadata.version(library).partition(".")[0]) >= _OLDEST[library]
    except metadata.PackageNotFoundError:
        return False
