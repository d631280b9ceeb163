"""A few counts that must outlast anything, kept in the name of an empty file.

A rename needs no free space, and a power cut that zeroes files' contents leaves their names.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from uav_detector.core.storage import sync

_NAME = re.compile(r"numbers-(\d+)\.alerts-(\d+)\.flight-([0-9a-f]*)")


class Tally(NamedTuple):
    """What the database should hold, and what may never be used again."""

    numbers: int = 0  # no track or cluster has had a higher one
    alerts: int = 0  # in the database
    flight: str = ""  # that was under way; empty once it has been shut down


def read_tally(folder: Path) -> Tally:
    """Return the folder's tally."""
    names = filter(None, (_NAME.fullmatch(path.name) for path in folder.iterdir()))
    return max((Tally(int(name[1]), int(name[2]), name[3]) for name in names), default=Tally())


def write_tally(folder: Path, tally: Tally) -> None:
    """Put a tally on disk, in place of the one before."""
    path = folder / "numbers-{}.alerts-{}.flight-{}".format(*tally)
    for earlier in list(folder.glob("numbers-*")):
        earlier.rename(path)
    path.touch()
    sync(folder)
