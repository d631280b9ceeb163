"""Which files in a folder an earlier `detect` or `extract` wrote, and so may be replaced."""

from __future__ import annotations

import json
import re
from pathlib import Path

from uav_detector.core.errors import UserError
from uav_detector.core.labelled import MODEL_LABELLED
from uav_detector.io.exports.survey import FOOTPRINTS, SUMMARY
from uav_detector.io.media.frame_names import origin
from uav_detector.io.media.pictures import writable_name

INDEX, VIDEO, ALERTS = "detections.jsonl", "annotated.mp4", "alerts.geojson"
_SPLITS = ("train", "val")
_LONGEST_NAME = 8192  # bytes at the start of a line that hold a frame's name


def earlier_results(folder: Path, source: Path, overwrite: bool) -> list[Path]:
    """Return the files that `detect` is to replace, or refuse the folder."""
    files = [folder / name for name in (INDEX, VIDEO, ALERTS, SUMMARY, FOOTPRINTS)]
    files = [file for file in files if file.exists()]
    for pictures_of_alerts in ("alerts/*.jpg", "alert_frames/*.jpg"):
        files += [p for p in folder.glob(pictures_of_alerts) if p.stem.isdecimal()]
    annotated, read = (folder / "annotated").resolve(), source.resolve()
    if annotated in (read, *read.parents) or read in [file.resolve() for file in files]:
        raise UserError(f"the results would overwrite {source}; choose another output folder")
    used = next(iter(files), None) or next(folder.glob("annotated/*"), None)
    if not used:
        return []
    names = frame_names(folder / INDEX)
    if names is None:
        raise UserError(f"{used} is in the way, and is no result of `detect`; choose a new folder")
    if not overwrite:
        raise UserError(f"{folder} holds earlier results; choose a new folder, or give --overwrite")
    pictures = (folder / "annotated" / writable_name(n) for n in names if isinstance(n, str))
    return files + [p for p in pictures if annotated in p.resolve().parents]


def frame_names(index: Path) -> list[str | int] | None:
    """Return the frames that a `detections.jsonl` lists, or None if it is not one of ours."""
    if not index.is_file():
        return None
    names = []
    with index.open("rb") as lines:
        for line in filter(bytes.strip, lines):
            found = re.search(rb'{"frame": (\d+|".*?"), "stamp": ', line[:_LONGEST_NAME])
            if not found:
                return None
            names.append(json.loads(found[1]))
    return names


def earlier_pre_labels(folder: Path, overwrite: bool) -> list[Path]:
    """Return the files that `extract` is to replace, or refuse the folder."""
    if not any(folder.glob("[!.]*")):
        return []
    if not overwrite:
        raise UserError(
            f"{folder} is not empty, and may hold corrections; "
            "choose a new folder, or give --overwrite"
        )
    files = [folder / "data.yaml", *(folder / f"annotations/instances_{s}.json" for s in _SPLITS)]
    files = [file for file in files if file.exists()]
    for file in files:
        if MODEL_LABELLED.encode() not in file.read_bytes():
            raise UserError(
                f"{file} holds labels that `extract` did not write; choose a new folder"
            )
    pictures = [
        (split, picture)
        for split in _SPLITS
        for picture in folder.glob(f"images/{split}/*.jpg")
        if (origin(picture.name) or [None])[0]
    ]
    if pictures and not files:
        raise UserError(f"{folder} holds pictures without their pre-labels; choose a new folder")
    for split, picture in pictures:
        files += [picture, folder / "labels" / split / f"{picture.stem}.txt"]
    return files
