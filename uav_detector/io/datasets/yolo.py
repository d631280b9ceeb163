"""The YOLO format: a YAML file names the classes and the pictures of each split.

A picture's labels are in the same place under `labels/` as it is under `images/`.
"""

from __future__ import annotations

import logging
import re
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
    one_spelling,
)
from uav_detector.core.storage import read_text, read_yaml
from uav_detector.io.datasets.paths import Finder, warn_of_unused
from uav_detector.io.datasets.rows import rows
from uav_detector.io.media.pictures import list_pictures, picture_size, read_picture

_OVERHANG = 0.5  # of the picture; a box that reaches further out of it must be in pixels
# CVAT writes a task's subset as it is spelt there, such as `Validation`.
_KEYS = {"train": ("train",), "val": ("val", "validation"), "all": ("train", "val", "validation")}
_log = logging.getLogger(__name__)


def read_yolo(path: Path, split: str) -> list[LabelledFrame]:
    """Read the labels of `train`, `val` or `all`. Each picture is a clip of its own."""
    document, find = read_yaml(path), Finder()
    labels = _labels(read_yaml(path, as_text=True).get("names"), path)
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
    places = [_locate(entry, roots, path, find) for entry in entries]
    pictures = [picture for place in places for picture in _pictures(place, roots, find)]
    origin, keypoints = f"`{_KEYS[split][0]}:` in {path}", _keypoint_values(document, path)
    return _frames(pictures, labels, keypoints, origin, all(p.is_dir() for p in places))


def names_file(folder: Path) -> Path | None:
    """Return the class names of an export without YAML: Label Studio's, or CVAT's *YOLO 1.1*."""
    if (folder / "classes.txt").is_file() and (folder / "labels").is_dir():
        return folder / "classes.txt"
    return folder / "obj.names" if (folder / "obj.names").is_file() else None


def read_yolo_folder(names: Path) -> list[LabelledFrame]:
    """Read all of the export that a `names_file` is in. It has a name on each line."""
    labels = _labels(read_text(names).rstrip().splitlines(), names)
    places = [*names.parent.glob("images"), *sorted(names.parent.glob("obj_*_data"))]
    pictures = [picture for place in places for picture in _pictures(place, [], Finder())]
    return _frames(pictures, labels, 0, str(names.parent), True)


def _frames(
    pictures: list[Path], labels: dict[int, str], keypoints: int, origin: str, whole: bool
) -> list[LabelledFrame]:
    """Read each picture's labels. `whole` says that they are all the pictures in their folders."""
    find = Finder()
    files = {
        picture: find(_label_file(picture)) or find(picture.with_suffix(".txt"))
        for picture in pictures
    }
    if not (used := {file for file in files.values() if file}):
        example = f", such as {_label_file(pictures[0])}" if pictures else ""
        raise UserError(f"{origin} leads to no labelled picture; add labels{example}")
    if whole:
        warn_of_unused(used)
    return [_read_frame(picture, file, labels, keypoints) for picture, file in files.items()]


def _labels(names: Any, path: Path) -> dict[int, str]:
    names = dict(enumerate(names)) if isinstance(names, list) else names
    if not (isinstance(names, dict) and names and all(str(key).isdecimal() for key in names)):
        raise UserError(f"{path} has no class names; add `names:` with a line such as `0: car`")
    return dict(zip(map(int, names), one_spelling(category_label(n, path) for n in names.values())))


def _keypoint_values(document: dict[Any, Any], path: Path) -> int:
    """Return how many numbers follow each box of a pose data set."""
    shape = document.get("kpt_shape") or [0, 2]
    if not (isinstance(shape, list) and shape[1:] in ([2], [3]) and type(shape[0]) is int):
        raise UserError(f"{path} has `kpt_shape: {shape}`; write it as `[17, 3]` or `[17, 2]`")
    return shape[0] * int(shape[1])


def _portable(entry: Any) -> Path:
    return Path(str(entry).strip().strip('"').replace("\\", "/"))


def _locate(entry: Any, roots: list[Path], source: Path, find: Finder) -> Path:
    name = _portable(entry)
    # Roboflow writes a `../` too many, and CVAT a `data/`.
    names = [name, *([Path(*name.parts[1:])] if name.parts[:1] in (("..",), ("data",)) else [])]
    for place in (root / name for root in roots for name in names):
        if found := find(place):
            return found
    raise UserError(f"{source} names {entry}, which is not in {roots[-1]}; mend the path")


def _pictures(place: Path, roots: list[Path], find: Finder) -> Iterator[Path]:
    if place.is_dir():
        below = (p for p in sorted(place.rglob("*")) if p.is_dir() and not p.name.startswith("."))
        for folder in (place, *below):
            yield from list_pictures(folder)
    else:
        for line in filter(str.strip, read_text(place).splitlines()):
            yield _locate(line, [place.parent, *roots], place, find)


def _label_file(picture: Path) -> Path:
    parts = re.fullmatch("(.*)/images/(.*)", picture.absolute().as_posix(), re.I | re.S)
    return (Path(f"{parts[1]}/labels/{parts[2]}") if parts else picture).with_suffix(".txt")


def _read_frame(
    picture: Path, file: Path | None, labels: dict[int, str], keypoints: int
) -> LabelledFrame:
    # By the format's rules, a picture without a label file has no objects.
    shares, names = parse_labels(
        read_text(file) if file else "", labels, file or picture, keypoints
    )
    xywh = shares * np.tile(picture_size(picture), 2) if names else shares
    return from_categories(picture.stem, partial(read_picture, picture), xywh, names, picture.name)


def parse_labels(
    text: str, labels: dict[int, str], path: Path, keypoints: int = 0
) -> tuple[np.ndarray, list[str]]:
    """Return the boxes in a label file's text, as shares of the picture, and their labels."""
    found, names = [], []
    for number, line, cells in rows(text):
        try:
            category, *values = (float(cell.replace(",", ".")) for cell in cells)
            if keypoints and len(values) - 4 not in (0, keypoints, keypoints + 1):
                raise ValueError(f"`kpt_shape` calls for {keypoints} numbers after the box")
            box = _box(values[:4] if keypoints else values)
            if category not in labels:
                raise ValueError(f"the data set names no class {category:g}")
        except ValueError as error:
            raise UserError(
                f"{path}, line {number}: found {line[:60]!r} ({error}); write UTF-8 lines of "
                "`class x_centre y_centre width height`, in shares of the picture"
            ) from error
        found.append(box)
        names.append(labels[int(category)])
    return np.array(found).reshape(-1, 4), names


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
