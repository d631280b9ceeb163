"""COCO's JSON format. A category's `supercategory` is its class and its `name` its sub-class."""

from __future__ import annotations

import json
import logging
import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from uav_detector.core import limits
from uav_detector.core.errors import UserError
from uav_detector.core.labelled import (
    IGNORED,
    MODEL_LABELLED,
    LabelledFrame,
    category_label,
    from_categories,
)
from uav_detector.core.storage import read_bounded
from uav_detector.io.media.pictures import read_picture

_NO_CLASS = ("", "none", "null")  # what exporters write for a category without a parent
_FAULTS = (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)
_LARGEST_VALUE = 1e6
_log = logging.getLogger(__name__)


def read_coco(path: Path) -> list[LabelledFrame]:
    """Read the labels. Each picture is a clip of its own, and crowds are ignored regions."""
    try:
        return _frames(json.loads(read_bounded(path, limits.COCO_BYTES)), path)
    except _FAULTS as error:
        raise UserError(
            f"{path} is not COCO JSON ({_cause(error)}); export the labels again"
        ) from error


def _cause(error: Exception) -> str:
    return f"it lacks the key or id {error}" if isinstance(error, KeyError) else str(error)


def _frames(document: Any, path: Path) -> list[LabelledFrame]:
    labels = {str(row["id"]): _label(row, path) for row in document["categories"]}
    files = {str(row["id"]): row["file_name"].replace("\\", "/") for row in document["images"]}
    if len(files) < len(document["images"]) or len(labels) < len(document["categories"]):
        raise ValueError("two images or two categories share an id")
    objects: dict[str, list[tuple[list[float], str]]] = {key: [] for key in files}
    for number, row in enumerate(document["annotations"], 1):
        try:
            objects[str(row["image_id"])].append(_object(row, labels))
        except _FAULTS as error:
            raise ValueError(f"annotation number {number}: {_cause(error)}") from error
    places = _places(path)
    if document.get("info") == {"description": MODEL_LABELLED}:
        _log.warning("%s is %s", path, MODEL_LABELLED)
    return [
        from_categories(
            name,
            partial(_read, name, places),
            np.array([box for box, _ in objects[key]]).reshape(-1, 4),
            [label for _, label in objects[key]],
            name,
        )
        for key, name in files.items()
    ]


def _object(row: Any, labels: dict[str, str]) -> tuple[list[float], str]:
    box = [float(value) for value in row["bbox"][:5]]
    if len(box) != 4 or not all(abs(value) < _LARGEST_VALUE for value in box) or min(box[2:]) < 0:
        raise ValueError(f"{box} is not x, y, width and height")
    ignored = any(int(row.get(key) or 0) for key in ("iscrowd", "ignore"))
    return box, IGNORED if ignored else labels[str(row["category_id"])]


def _label(category: Any, path: Path) -> str:
    name = category_label(category["name"], path)
    parent = (category.get("supercategory") or "").strip()
    if name == IGNORED or "/" in name or parent.lower() in _NO_CLASS:
        return name
    return category_label(f"{parent}/{name}", path)


def _places(labels: Path) -> list[Path]:
    """Return where pictures may be: `annotations/aitod_train.json` has them in `train/images/`."""
    folder = labels.resolve().parent
    splits = [
        root / inner
        for word in reversed(re.split(r"[-_ ]", labels.stem))
        for root in (folder, folder.parent)
        for inner in (word, f"{word}/images", f"images/{word}")
    ]
    extracted = (folder.parent / inner for inner in ("images/train", "images/val", "."))
    others = (folder / "images", folder.parent / "images", *splits, *extracted)
    return [folder, *(place for place in others if place.is_dir())]


def _read(name: str, places: list[Path]) -> np.ndarray:
    for place in places:
        if (place / name).is_file():
            return read_picture(place / name)
    raise UserError(f"{name} is missing; put it in {places[0]}, or in images/ in or beside that")
