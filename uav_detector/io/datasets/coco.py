"""COCO's JSON format. A category's `supercategory` is its class and its `name` its sub-class."""

from __future__ import annotations

import json
import logging
import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np

from uav_detector.core import frames, limits
from uav_detector.core.errors import BadFrameError, UserError
from uav_detector.core.labelled import (
    IGNORED,
    MODEL_LABELLED,
    LabelledFrame,
    category_label,
    from_categories,
    one_spelling,
)
from uav_detector.core.storage import read_bounded
from uav_detector.io.datasets.paths import Finder
from uav_detector.io.media.libraries import installed
from uav_detector.io.media.pictures import picture_size, read_picture

_NO_CLASS = ("", "none", "null")  # what exporters write for a category without a parent
_FAULTS = (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)
_LARGEST_VALUE = 1e6
_MOST_FOLDERS = 12  # of a `file_name`, that are tried without those before them
_log = logging.getLogger(__name__)


def read_coco(path: Path, fit: bool = True) -> list[LabelledFrame]:
    """Read the labels. Each picture is a clip of its own, and crowds are ignored regions.

    With `fit`, the boxes of a picture that was scaled after it was labelled are scaled too.
    """
    try:
        return _frames(json.loads(read_bounded(path, limits.COCO_BYTES)), path, fit)
    except _FAULTS as error:
        raise UserError(
            f"{path} is not COCO JSON ({_cause(error)}); export the labels again"
        ) from error


def _cause(error: Exception) -> str:
    return f"it lacks the key or id {error}" if isinstance(error, KeyError) else str(error)


def _frames(document: Any, path: Path, fit: bool) -> list[LabelledFrame]:
    if isinstance(document, list):
        raise ValueError("it is a list of predictions or tasks, without `images` and `categories`")
    labels, images = _labels(document, path), {str(row["id"]): row for row in document["images"]}
    if len(images) < len(document["images"]) or len(labels) < len(document["categories"]):
        raise ValueError("two images or two categories share an id")
    objects: dict[str, list[tuple[list[float], str]]] = {key: [] for key in images}
    for number, row in enumerate(document["annotations"], 1):
        try:
            objects[str(row["image_id"])].append(_object(row, labels))
        except _FAULTS as error:
            raise ValueError(f"annotation number {number}: {_cause(error)}") from error
    if document.get("info") == {"description": MODEL_LABELLED}:
        _log.warning("%s is %s", path, MODEL_LABELLED)
    names = {key: row["file_name"].replace("\\", "/") for key, row in images.items()}
    pictures, read, scaled = _Pictures(path, names.values()), [], ""
    for key, name in names.items():
        xywh = np.array([box for box, _ in objects[key]]).reshape(-1, 4)
        size = _stated_size(images[key]) if len(xywh) else None
        if fit and size and (actual := pictures.size(name) or size) != size:
            xywh = xywh * np.tile(_scale(name, size, actual), 2)
            size, scaled = actual, scaled or name
        load = partial(pictures.read, name, size)
        read.append(from_categories(name, load, xywh, [label for _, label in objects[key]], name))
    if scaled:
        _log.info("Boxes are scaled to pictures that were resized, such as %s", scaled)
    return read


def _object(row: Any, labels: dict[str, str]) -> tuple[list[float], str]:
    box = [float(value) for value in (row.get("bbox") or _outlined(row))[:5]]
    if len(box) != 4 or not all(abs(value) < _LARGEST_VALUE for value in box) or min(box[2:]) < 0:
        raise ValueError(f"{box} is not x, y, width and height")
    # CVAT gives the box as it was before it was turned about its centre.
    attributes = row.get("attributes")
    if isinstance(attributes, dict) and (degrees := float(attributes.get("rotation") or 0)):
        if not math.isfinite(degrees):
            raise ValueError(f"its rotation is {degrees}")
        cos, sin = (abs(f(math.radians(degrees))) for f in (math.cos, math.sin))
        x, y, w, h = box
        width, height = w * cos + h * sin, w * sin + h * cos
        box = [x + (w - width) / 2, y + (h - height) / 2, width, height]
    ignored = any(int(row.get(key) or 0) for key in ("iscrowd", "ignore"))
    return box, IGNORED if ignored else labels[str(row["category_id"])]


def _outlined(row: Any) -> list[float]:
    """Return the box round an object that has only polygons."""
    if not (isinstance(outlines := row.get("segmentation"), list) and outlines):
        raise KeyError("bbox")
    corners = np.concatenate(outlines).reshape(-1, 2)
    return [*corners.min(axis=0), *np.ptp(corners, axis=0)]


def _labels(document: Any, path: Path) -> dict[str, str]:
    rows = {str(row["id"]): row for row in document["categories"]}
    names = {key: category_label(row["name"], path) for key, row in rows.items()}
    parents = {key: (row.get("supercategory") or "").strip() for key, row in rows.items()}
    # Roboflow lists the project as category 0, without objects, and as every other one's parent.
    is_roboflow = {parent for key, parent in parents.items() if key != "0"} == {
        str(rows.get("0", {}).get("name")).strip()
    } and not any(str(row["category_id"]) == "0" for row in document["annotations"])
    # SAHI makes each category its own parent.
    is_sahi = all(parents[key] == str(row["name"]).strip() for key, row in rows.items())
    for key, name in names.items():
        is_whole = name == IGNORED or "/" in name or parents[key].lower() in _NO_CLASS
        if not (is_whole or is_roboflow or is_sahi):
            names[key] = category_label(f"{parents[key]}/{name}", path)
    return dict(zip(names, one_spelling(names.values())))


def _stated_size(image: Any) -> tuple[int, int] | None:
    width, height = (round(float(image.get(side) or 0)) for side in ("width", "height"))
    return (width, height) if min(width, height) > 0 else None


def _scale(name: str, stated: tuple[int, int], actual: tuple[int, int]) -> np.ndarray:
    """Return the factors between two sizes of one shape. Another shape may be a crop or a turn."""
    factors = np.divide(actual, stated)
    if abs(factors[0] - factors[1]) > np.sum(max(factors.max(), 1) / np.array(stated)):
        raise _resized(name, stated, actual)
    return factors


def _resized(name: str, stated: tuple[int, int], actual: tuple[int, int]) -> UserError:
    return UserError(
        "{} is {}x{}, but was labelled at {}x{}; ".format(name, *actual, *stated)
        + "restore the picture, with its EXIF orientation, as it was labelled"
    )


class _Pictures:
    """The pictures that a file names, wherever its exporter has put them."""

    def __init__(self, labels: Path, names: Iterable[str]) -> None:
        self._places, self._finder = _places(labels), Finder()
        self._sharing = Counter(tail for name in set(names) for tail in _tails(name))

    def find(self, name: str) -> Path | None:
        """Try the name, and then its ends: Label Studio gives a path on its own server."""
        for tail in (name, *(tail for tail in _tails(name) if self._sharing[tail] == 1)):
            for path in (p / t for t in dict.fromkeys((tail, unquote(tail))) for p in self._places):
                with suppress(OSError):  # another machine's path may be too long, or closed to us
                    if (found := self._finder(path)) and found.is_file():
                        return found
        return None

    def size(self, name: str) -> tuple[int, int] | None:
        """Return a picture's size, where that is cheap. `read` names any fault."""
        with suppress(BadFrameError):
            return picture_size(path) if installed("pillow") and (path := self.find(name)) else None
        return None

    def read(self, name: str, size: tuple[int, int] | None) -> np.ndarray:
        """Return a picture, if it has the size that its boxes are for."""
        if not (path := self.find(name)):
            raise UserError(
                f"{name} is missing; put it in {self._places[0]}, or in images/ in or beside that"
            )
        image = read_picture(path)
        if size and frames.size_of(image) != size:
            raise _resized(name, size, frames.size_of(image))
        return image


def _tails(name: str) -> list[str]:
    parts = PurePosixPath(name.rpartition("?d=")[2]).parts[-_MOST_FOLDERS:]
    return ["/".join(parts[start:]) for start in range(len(parts)) if parts[start] != "/"]


def _places(labels: Path) -> list[Path]:
    """Return where pictures may be: `annotations/aitod_train.json` has them in `train/images/`."""
    folder = labels.resolve().parent
    splits = [
        root / inner
        for word in reversed(re.split(r"[-_ ]", labels.stem))
        for root in (folder, folder.parent)
        for inner in (word, f"{word}/images", f"images/{word}")
    ]
    # SAHI puts the slices of `NAME_512_02.json` in `NAME_images_512_02/`.
    sliced = folder / re.sub(r"((?:_\d+){1,2})$", r"_images\1", labels.stem)
    extracted = (folder.parent / inner for inner in ("images/train", "images/val", "."))
    others = (folder / "images", folder.parent / "images", sliced, *splits, *extracted)
    return [folder, *(place for place in dict.fromkeys(others) if place.is_dir())]
