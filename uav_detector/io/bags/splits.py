"""Which files are the splits of one recording."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Sequence

from uav_detector.core.clock import SECOND
from uav_detector.core.errors import UserError

ROS1, ROS2 = (".bag", ".bag.active"), (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
# `NAME_3.mcap`; and `NAME_2026-05-14-10-15-00_3.bag`, with the time at which each split began.
_SPLIT = re.compile(
    r"(.*?)_?(?:\d{4}(?:-\d\d){5})?_(\d{1,4})\.(?:bag|mcap|db3)(?:\.active|\.zstd)?"
)
_LONGEST_PAUSE = 10 * SECOND  # between two splits

Span = Sequence[int]  # the times of a file's first and last message


def bag_files(path: Path) -> list[Path]:
    """Return a bag's splits in order. `metadata.yaml` is not asked, as it is written last."""
    if not path.is_dir():
        return [path]
    files = {p for p in path.iterdir() if not p.name.startswith(".") and not p.is_dir()}
    found = {p for p in files if p.name.endswith(ROS2)} or {
        # `rosbag reindex` keeps the file that it mended as NAME.orig.bag.
        p
        for p in files
        if p.name.endswith(ROS1)
        and not (".orig." in p.name and p.with_name(p.name.replace(".orig", "")) in files)
    }
    # A split that was being compressed, or was mended under its final name, is there twice.
    whole = [
        p for p in found if not (p.suffix in (".zstd", ".active") and p.with_suffix("") in found)
    ]
    return sorted(whole, key=lambda p: re.sub(r"\d+", lambda n: n.group().zfill(12), p.name))


def earlier_splits(file: Path) -> list[Path]:
    """Return the files beside a split whose names come before it, the nearest first."""
    before = [p for p in bag_files(file.parent) if _steps(p, file) > 0]
    return before[::-1]


def _steps(earlier: Path, later: Path) -> int:
    """Return by how many splits one file follows another; 0 if their names are unrelated."""
    a, b = _SPLIT.fullmatch(earlier.name), _SPLIT.fullmatch(later.name)
    return int(b[2]) - int(a[2]) if a and b and a[1] == b[1] else 0


def follows(earlier: Path, before: Span, later: Path, after: Span) -> bool:
    """Tell by their times whether two files can be of one recording, in this order."""
    pause, length = after[0] - before[-1], before[-1] - before[0]
    absent = max(_steps(earlier, later) - 1, 0)
    return -min(SECOND, length // 2) <= pause <= _LONGEST_PAUSE + 2 * absent * length


def missing_splits(files: list[Path]) -> list[str]:
    """Say where the numbers of a folder's splits skip."""
    pairs = zip(files, files[1:])
    return [f"a split is missing between {a} and {b.name}" for a, b in pairs if _steps(a, b) > 1]


def in_order(spans: Mapping[Path, Span]) -> list[Path]:
    """Return ROS 1 bags by time, if they are one recording. They share a folder with any others."""
    files = sorted((file for file in spans if spans[file]), key=lambda file: spans[file][0])
    for a, b in zip(files, files[1:]):
        if not follows(a, spans[a], b, spans[b]):
            raise UserError(
                f"{a} and {b.name} are not splits of one recording; "
                "give one file, or a folder that holds one flight"
            )
    return files
