"""A folder of pictures with a model's detections, which is a COCO and a YOLO data set at once."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from uav_detector.core import boxes, frames
from uav_detector.core.labelled import MODEL_LABELLED
from uav_detector.core.storage import replacing
from uav_detector.io.exports.selection import Choice
from uav_detector.io.media.pictures import write_picture


class _Picture(NamedTuple):
    name: str
    size_wh: tuple[int, int]
    choice: Choice


class PreLabels:
    """Pictures are written as they come, and the labels at the end."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.splits: dict[str, list[_Picture]] = {}

    def add(self, split: str, name: str, image: np.ndarray, choice: Choice) -> None:
        """Write a picture."""
        write_picture(self._folder / "images" / split / name, image)
        self.splits.setdefault(split, []).append(_Picture(name, frames.size_of(image), choice))

    def finish(self, offered: Iterable[str]) -> None:
        """Write the labels. `offered` are categories to list whether or not they occur."""
        used = (label for split in self.splits.values() for p in split for label in p.choice.labels)
        names = [*sorted({*offered, *used}), "ignored"]
        for split, pictures in self.splits.items():
            self._write(f"annotations/instances_{split}.json", json.dumps(_coco(pictures, names)))
            for picture in pictures:
                self._write(f"labels/{split}/{Path(picture.name).stem}.txt", _yolo(picture, names))
        # Any key that CVAT does not know would be taken for a split, so the mark is a comment.
        index = {**{s: f"images/{s}" for s in self.splits}, "names": dict(enumerate(names))}
        text = yaml.safe_dump(index, sort_keys=False, allow_unicode=True)
        self._write("data.yaml", f"# {MODEL_LABELLED}\n{text}")

    def _write(self, name: str, text: str) -> None:
        with replacing(self._folder / name) as scratch:
            scratch.write_text(text, "utf-8")


def _coco(pictures: list[_Picture], names: list[str]) -> dict[str, Any]:
    objects = [
        {
            "image_id": image,
            "category_id": 1 + names.index(label),
            "bbox": box,
            "area": round(box[2] * box[3], 2),
            "iscrowd": 0,
            "segmentation": [],
            "score": round(score, 3),
        }
        for image, (_, _, choice) in enumerate(pictures, 1)
        for box, label, score in zip(
            choice.boxes.astype(float).round(2).tolist(), choice.labels, choice.scores.tolist()
        )
    ]
    return {
        "info": {"description": MODEL_LABELLED},
        "licenses": [],
        # The class is part of the name, as CVAT does not keep a supercategory.
        "categories": [
            {"id": n, "name": name, "supercategory": ""} for n, name in enumerate(names, 1)
        ],
        "images": [
            {"id": n, "file_name": name, "width": width, "height": height, **_negatives(choice)}
            for n, (name, (width, height), choice) in enumerate(pictures, 1)
        ],
        "annotations": [{"id": n, **row} for n, row in enumerate(objects, 1)],
    }


def _negatives(choice: Choice) -> dict[str, Any]:
    xywh = [box.astype(float).round(2).tolist() for box in choice.hard_negatives]
    return {"hard_negatives": xywh} if xywh else {}


def _yolo(picture: _Picture, names: list[str]) -> str:
    xywh = picture.choice.boxes
    shares = np.hstack([boxes.centres(xywh), xywh[:, 2:]]) / np.tile(picture.size_wh, 2)
    return "".join(
        "{} {:.6f} {:.6f} {:.6f} {:.6f}\n".format(names.index(label), *row)
        for label, row in zip(picture.choice.labels, shares)
    )
