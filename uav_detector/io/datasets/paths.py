"""Finding the files that a data set names, as Windows and macOS would: in whichever case."""

from __future__ import annotations

import logging
import unicodedata
from collections.abc import Collection
from pathlib import Path

_log = logging.getLogger(__name__)


class Finder:
    """Lists each folder at most once."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def __call__(self, path: Path) -> Path | None:
        """Return the path if it exists, or else the only one that differs in spelling alone."""
        if path.exists():
            return path
        folder = self(path.parent) if path.parent != path else None
        if not (folder and folder.is_dir()):
            return None
        if (folder / path.name).exists():
            return folder / path.name
        if folder not in self._listings:
            self._listings[folder] = {}
            for entry in folder.iterdir():
                self._listings[folder].setdefault(_plain(entry.name), []).append(entry)
        matches = self._listings[folder].get(_plain(path.name), [])
        return matches[0] if len(matches) == 1 else None


def warn_of_unused(used: Collection[Path]) -> None:
    """Name the label files that lie beside those in use, and so have lost their pictures."""
    folders = {file.parent for file in used}
    beside = {file for folder in folders for file in folder.glob("[!.]*.[tT][xX][tT]")}
    if unused := sorted(file for file in beside.difference(used) if file.stem != "classes"):
        _log.warning("%d label file(s) have no picture, such as %s", len(unused), unused[0])


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
