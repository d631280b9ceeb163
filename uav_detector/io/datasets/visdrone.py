"""The VisDrone-DET format: `images/NAME.jpg` beside `annotations/NAME.txt`."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path

import numpy as np

from uav_detector.core.errors import UserError
from uav_detector.core.labelled import LabelledFrame
from uav_detector.core.storage import read_text
from uav_detector.io.datasets.paths import Finder, warn_of_unused
from uav_detector.io.datasets.rows import rows as text_rows
from uav_detector.io.media.pictures import list_pictures, read_picture

LABELS = {
    1: "person/pedestrian",
    2: "person/people",
    3: "cycle/bicycle",
    4: "vehicle/car",
    5: "vehicle/van",
    6: "vehicle/truck",
    7: "cycle/tricycle",
    8: "cycle/awning-tricycle",
    9: "vehicle/bus",
    10: "cycle/motor",
}
_UNSCORED = (0, 11)  # an ignored region, and "others"
_LARGEST_VALUE = 1e6


def read_visdrone(root: Path) -> list[LabelledFrame]:
    """Read every label now; pictures load on demand."""
    if not ((root / "images").is_dir() and (root / "annotations").is_dir()):
        raise UserError(f"{root} is not a VisDrone data set; it needs images/ and annotations/")
    pictures = list_pictures(root / "images")
    if not pictures:
        raise UserError(f"{root / 'images'} holds no pictures; add some")
    find, files = Finder(), [root / "annotations" / f"{path.stem}.txt" for path in pictures]
    files = [find(file) or file for file in files]
    warn_of_unused(files)
    return [_read_frame(picture, file) for picture, file in zip(pictures, files)]


def _read_frame(picture: Path, annotation: Path) -> LabelledFrame:
    if not annotation.is_file():
        raise UserError(f"{annotation} is missing; add it, empty if {picture.name} has no objects")
    rows = parse_annotation(read_text(annotation), annotation)
    rows = rows[(rows[:, 2:4] > 0).all(axis=1)]
    scored = (rows[:, 4] != 0) & ~np.isin(rows[:, 5], _UNSCORED)
    clip = re.match(r"\d{7}(?=_)", picture.name)
    return LabelledFrame(
        clip=clip.group() if clip else picture.stem,
        load=partial(read_picture, picture),
        boxes=rows[scored, :4],
        labels=np.array([LABELS[int(category)] for category in rows[scored, 5]], str),
        ignored=rows[~scored, :4],
        name=picture.name,
    )


def parse_annotation(text: str, path: Path) -> np.ndarray:
    """Return the rows of `x,y,w,h,score,category` in a label file's text."""
    rows = []
    for number, line, fields in text_rows(text):
        try:
            row = [float(field) for field in fields]
        except ValueError:
            row = []
        if not (
            len(row) in (6, 8)
            and all(abs(value) < _LARGEST_VALUE for value in row)
            and min(row[2:4]) >= 0
            and (row[5] in LABELS or row[5] in _UNSCORED)
        ):
            raise UserError(
                f"{path}, line {number}: found {line[:60]!r}; write UTF-8 lines of "
                "x,y,w,h,score,category,truncation,occlusion with a category from 0 to 11"
            )
        rows.append(row[:6])
    return np.array(rows, np.float32).reshape(-1, 6)
