"""The YOLO format: a YAML file names the classes and the pictures of each split.

A picture's labels are in the same place under `labels/` as it is under `images/`.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from uav_detector.core import boxes
from uav_detector.core.errors import UserError
from uav_detector.core.labelled import (
    MODEL_LABELLED,
    LabelledFrame,
    category_label,
    from_categories,
)
from uav_detector.core.storage import read_text, read_yaml
from uav_detector.io.media.pictures import list_pictures, picture_size, read_picture

_OVERHANG = 0.5  # of the picture; a box that reaches further out of it must be in pixels
# CVAT writes a task's subset as it is spelt there, such as `Validation`.
_KEYS = {"train": ("train",), "val": ("val", "validation"), "all": ("train", "val", "validation")}
_log = logging.getLogger(__name__)


def read_yolo(path: Path, split: str) -> list[LabelledFrame]:
    """Read the labels of `train`, `val` or `all`. Each picture is a clip of its own."""
    document = read_yaml(path)
    labels = _labels(document.get("names"), path)
    if read_text(path).startswith(f"# {MODEL_LABELLED}"):
        _log.warning("%s is %s", path, MODEL_LABELLED)
    entries = [
        entry
        for key, given in document.items()
        if given and str(key).lower() in _KEYS[split]
        for entry in (given if isinstance(given, list) else [given])
    ]
    if not entries:
        raise UserError(
            f"{path} has no `{_KEYS[split][0]}:`; add one that names a folder of pictures"
        )
    folder = path.absolute().parent
    # `path` is often that of the machine on which the file was written.
    root = _portable(document.get("path") or ".")
    roots = [folder / root, folder.parent / root, folder]
    pictures = [
        picture for entry in entries for picture in _pictures(_find(entry, roots, path), roots)
    ]
    if not any(_label_file(picture).is_file() for picture in pictures):
        example = f", such as {_label_file(pictures[0])}" if pictures else ""
        raise UserError(
            f"`{_KEYS[split][0]}:` in {path} leads to no labelled picture; add labels{example}"
        )
    return [_read_frame(picture, labels) for picture in dict.fromkeys(pictures)]


def _labels(names: Any, path: Path) -> dict[int, str]:
    names = dict(enumerate(names)) if isinstance(names, list) else names
    if not (isinstance(names, dict) and names and all(str(key).isdecimal() for key in names)):
        raise UserError(f"{path} has no class names; add `names:` with a line such as `0: car`")
    return {int(key): category_label(name, path) for key, name in names.items()}


def _portable(entry: Any) -> Path:
    return Path(str(entry).strip().replace("\\", "/"))


def _find(entry: Any, roots: list[Path], source: Path) -> Path:
    name = _portable(entry)
    # Roboflow writes a `../` too many, and CVAT a `data/`.
    names = [name, *([Path(*name.parts[1:])] if name.parts[:1] in (("..",), ("data",)) else [])]
    for place in (root / name for root in roots for name in names):
        if place.exists():
            return place
    raise UserError(f"{source} names {entry}, which is not in {roots[-1]}; mend the path")


def _pictures(place: Path, roots: list[Path]) -> Iterator[Path]:
    if place.is_dir():
        below = (p for p in sorted(place.rglob("*")) if p.is_dir() and not p.name.startswith("."))
        for folder in (place, *below):
            yield from list_pictures(folder)
    else:
        for line in filter(str.strip, read_text(place).splitlines()):
            yield _find(line, [place.parent, *roots], place)


def _label_file(picture: Path) -> Path:
    head, found, tail = picture.as_posix().rpartition("/images/")
    return (Path(head, "labels", tail) if found else picture).with_suffix(".txt")


def _read_frame(picture: Path, labels: dict[int, str]) -> LabelledFrame:
    file = _label_file(picture)  # by the format's rules, a picture without one has no objects
    shares, names = parse_labels(read_text(file) if file.is_file() else "", labels, file)
    xywh = shares * np.tile(picture_size(picture), 2) if names else shares
    return from_categories(picture.stem, partial(read_picture, picture), xywh, names, picture.name)


def parse_labels(text: str, labels: dict[int, str], path: Path) -> tuple[np.ndarray, list[str]]:
    """Return the boxes in a label file's text, as shares of the picture, and their labels."""
    rows, names = [], []
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip():
            continue
        try:
            category, *values = map(float, line.split())
            box = _box(values)
            if category not in labels:
                raise ValueError(f"the YAML file names no class {category:g}")
        except ValueError as error:
            raise UserError(
                f"{path}, line {number}: found {line[:60]!r} ({error}); write UTF-8 lines of "
                "`class x_centre y_centre width height`, in shares of the picture"
            ) from error
        rows.append(box)
        names.append(labels[int(category)])
    return np.array(rows).reshape(-1, 4), names


def _box(values: list[float]) -> np.ndarray:
    values = values[:4] if len(values) == 5 else values  # a fifth is a score or a track
    if not all(-_OVERHANG <= value <= 1 + _OVERHANG for value in values):
        raise ValueError("the numbers are not from 0 to 1")
    if len(values) == 4 and min(values[2:]) >= 0:
        return boxes.from_centres(np.array(values[:2]), np.array(values[2:]))
    if len(values) >= 6 and len(values) % 2 == 0:
        corners = np.reshape(values, (-1, 2))
        return np.append(corners.min(axis=0), np.ptp(corners, axis=0))
    raise ValueError("that is neither a box nor an outline")
