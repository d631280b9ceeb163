"""Sorting what lies in a folder and below it, such as a memory card."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from uav_detector.io.media.pictures import SUFFIXES, is_still

_SYSTEM_FOLDERS = ("__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir", "lost+found")
_FOOTAGE = (
    ".mp4", ".mov", ".m4v", ".mkv", ".avi", ".webm", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg",
    ".wmv", ".h264", ".h265", ".264", ".265", ".hevc", ".bag", ".mcap", ".db3",
)  # fmt: skip
_UNREAD_PICTURES = (
    ".heic",
    ".heif",
    ".jxl",
    ".exr",
    ".dng",
    ".arw",
    ".cr2",
    ".cr3",
    ".nef",
    ".iiq",
)
_MOST_NAMED = 20


class Contents(NamedTuple):
    """A folder's files."""

    pictures: list[Path]
    unsearched: list[Path]  # footage, and pictures in formats that are not read
    others: list[Path]  # all that shows nothing new: notes, a JPEG's raw twin, `detect`'s drawings


def contents(folder: Path) -> Contents:
    """Sort the files in and below a folder, but for hidden ones."""
    found = Contents([], [], [])
    files = list(_files(folder, set()))
    found.pictures.extend(path for path in files if not path.is_dir() and is_still(path))
    pictures, twins = set(found.pictures), {path.with_suffix("") for path in found.pictures}
    for path in (path for path in files if path not in pictures):
        suffix = path.suffix.lower()
        is_new = suffix in _UNREAD_PICTURES and path.with_suffix("") not in twins
        is_ours = path.name == "annotated.mp4" and _holds_results(path.parent)
        shows_more = (is_new or suffix in _FOOTAGE or suffix in SUFFIXES) and not is_ours
        (found.unsearched if shows_more else found.others).append(path)
    return found


def named(paths: Iterable[Path], folder: Path, most: int | None = _MOST_NAMED) -> str:
    """Return the files' names within a folder, for a message."""
    names = [path.relative_to(folder).as_posix() for path in paths]
    rest = len(names) - len(names[:most])
    return ", ".join(names[:most]) + (f" and {rest} more" if rest else "")


def _holds_results(folder: Path) -> bool:
    return (folder / "detections.jsonl").is_file()


def _files(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Yield a folder's files and then those below. A folder of our drawings is one entry."""
    seen.add(folder.resolve())  # links may go round in a circle
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    yield from (path for path in entries if not path.is_dir())
    for path in entries:
        if path.is_dir() and path.name not in _SYSTEM_FOLDERS and path.resolve() not in seen:
            drawn = path.name in ("annotated", "alerts") and _holds_results(folder)
            yield from [path] if drawn else _files(path, seen)
