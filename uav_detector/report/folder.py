"""A flight from the folder that `detect` left."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from uav_detector.core import limits
from uav_detector.core.errors import UserError
from uav_detector.core.frames import size_of
from uav_detector.core.storage import read_bounded, read_text
from uav_detector.io.exports.folders import ALERTS, INDEX, VIDEO, frame_names
from uav_detector.io.exports.survey import FOOTPRINTS, read_footprints, read_summary
from uav_detector.io.media.video import frame_at
from uav_detector.report.flight import Entry, Flight, Overview, check_count

_OLDER = (
    "An earlier release of `detect` wrote this folder, without the path and the footprints, so "
    "there is no searched area. Run `detect` again to get them."
)


def is_results(path: Path) -> bool:
    """Tell whether `detect` wrote a folder."""
    return (path / ALERTS).is_file() or (path / INDEX).is_file()


def read_folder(folder: Path) -> Flight:
    """Read it all, but for the frames, which load on demand."""
    alerts, given = _alerts(folder / ALERTS)
    summary, notes = read_summary(folder), []
    close_ups = {
        number: read_bounded(file, limits.TEXT_BYTES)
        for number, properties in given.items()
        if (file := _within(folder, properties.get("picture")))
    }
    footprints = []
    if summary is None:
        notes.append(_OLDER)
    elif (folder / FOOTPRINTS).exists():
        footprints = list(read_footprints(folder / FOOTPRINTS))
    if summary and summary.unplaced < 1 and not footprints:
        notes.append(f"{FOOTPRINTS} is missing or empty, so there is no path or searched area.")
    overviews = _overviews(folder, given) if summary else _from_video(folder, alerts)
    name = summary.source if summary else folder.resolve().name
    return Flight(name, summary, alerts, close_ups, overviews, footprints, notes)


def _alerts(path: Path) -> tuple[list[Entry], dict[int, Mapping[str, Any]]]:
    """Return the alerts, and their properties by number."""
    if not path.is_file():
        raise UserError(f"{path} is missing; copy the whole folder, or run `detect` again")
    alerts: list[Entry] = []
    try:
        features = list(json.loads(read_text(path))["features"])
        check_count(len(features), path)
        alerts.extend(map(Entry.of, features))
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        where = f" after {len(alerts)} alert(s)" if alerts else ""
        raise UserError(
            f"{path} is damaged{where} ({error}); copy it again, or run `detect` again"
        ) from error
    given = {alert.number: feature["properties"] for alert, feature in zip(alerts, features)}
    if len(given) < len(alerts):
        raise UserError(f"{path} has two alerts of one number; report on one flight at a time")
    return alerts, given


def _within(folder: Path, name: object) -> Path | None:
    """Return a picture of the folder's own: a report is passed on, and must hold no other."""
    if not (isinstance(name, str) and name.isprintable() and name.endswith(".jpg")):
        return None
    file = (folder / name).resolve()
    return file if folder.resolve() in file.parents and file.is_file() else None


def _overviews(folder: Path, given: Mapping[int, Mapping[str, Any]]) -> dict[int, Overview]:
    by_file: dict[Path, Overview] = {}
    found = {}
    for number, properties in given.items():
        with suppress(KeyError, TypeError, ValueError, OverflowError):  # the notes count it
            width, height = map(int, properties["frame_size"])
            if (file := _within(folder, properties["frame_picture"])) and min(width, height) > 0:
                frame = Overview((width, height), partial(_load, file))
                found[number] = by_file.setdefault(file, frame)
    return found


def _load(file: Path) -> np.ndarray | None:
    content = np.frombuffer(read_bounded(file, limits.TEXT_BYTES), np.uint8)
    return cv2.imdecode(content, cv2.IMREAD_COLOR) if len(content) else None


def _from_video(folder: Path, alerts: list[Entry]) -> dict[int, Overview]:
    """Take the frames from the annotated video, as 0.4.0 kept no others."""
    first = frame_at(folder / VIDEO, 0) if alerts else None
    if first is None:
        return {}
    # The video lacks the frames that were skipped, as the index does.
    written = {name: index for index, name in enumerate(frame_names(folder / INDEX) or ())}
    by_frame = {
        frame: Overview(size_of(first), partial(frame_at, folder / VIDEO, written[frame]))
        for frame in (alert.frame for alert in alerts)
        if frame is not None and frame in written
    }
    return {a.number: by_frame[a.frame] for a in alerts if a.frame in by_frame}
