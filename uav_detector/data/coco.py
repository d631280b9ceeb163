"""COCO's JSON format. A category's `supercategory` is its class and its `name` its sub-class."""

from __future__ import annotations

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from uav_detector.data.labelled import LabelledFrame
from uav_detector.data.pictures import read_picture
from uav_detector.errors import UserError

_NO_CLASS = ("", "none", "null")  # what exporters write for a category without a parent


def read_coco(path: Path) -> list[LabelledFrame]:
    """Read the labels. Each picture is a clip of its own, and crowds are ignored regions."""
    try:
        return _frames(json.loads(path.read_bytes()), path)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it lacks the key or id {error}" if isinstance(error, KeyError) else error
        raise UserError(f"{path} is not COCO JSON ({cause}); export the labels again") from error


def _frames(document: Any, path: Path) -> list[LabelledFrame]:
    labels = {category["id"]: _label(category) for category in document["categories"]}
    objects: dict[Any, list[Any]] = {image["id"]: [] for image in document["images"]}
    for annotation in document["annotations"]:
        objects[annotation["image_id"]].append(annotation)
    frames = []
    for image in document["images"]:
        rows = objects[image["id"]]
        xywh = np.array([row["bbox"] for row in rows], np.float32).reshape(len(rows), 4)
        if not np.isfinite(xywh).all() or (xywh[:, 2:] < 0).any():
            raise ValueError(f"image {image['id']} has a box of negative or no size")
        crowd = np.array([bool(row.get("iscrowd")) for row in rows], bool)
        kept = ~crowd & (xywh[:, 2:] > 0).all(axis=1)
        names = np.array([labels[row["category_id"]] for row in rows], str)
        load = partial(_read, path, image["file_name"].replace("\\", "/"))
        frames.append(LabelledFrame(image["file_name"], load, xywh[kept], names[kept], xywh[crowd]))
    return frames


def _label(category: Any) -> str:
    name, parent = category["name"].strip(), (category.get("supercategory") or "").strip()
    return name if "/" in name or parent.lower() in _NO_CLASS else f"{parent}/{name}"


def _read(labels: Path, name: str) -> np.ndarray:
    folder = labels.resolve().parent
    for place in (folder, folder / "images", folder.parent / "images"):
        if (place / name).is_file():
            return read_picture(place / name)
    raise UserError(f"{name} is missing; put it beside {labels}, or in images/ beside or above it")
