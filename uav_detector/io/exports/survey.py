"""What `detect` keeps for a report: how the run went, and the camera's path and footprints."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uav_detector.core.errors import UserError
from uav_detector.core.storage import read_text, replacing
from uav_detector.geolocation.footprints import Footprint, Survey
from uav_detector.geolocation.searched import measured_pixels

SUMMARY, FOOTPRINTS = "flight_summary.json", "footprints.jsonl"
_FORMAT_VERSION = 1
_LONGEST_LINE = 2**16  # characters; ours have a tenth of that
_FURTHEST = 1e5  # metres, and pixels a metre


class Summary(NamedTuple):
    """How a source was searched.

    Attributes:
        source: Its name, without the folders that it lay in.
        model: The model's name.
        person_pixels: The size from which that finds a person, if it has been measured.
        parameters: Those of the detector and of the alerts.
        frames: How many were searched.
        seconds: From the first to the last; None for stills.
        unplaced: The share of them that has no footprint.
        losses: What was left out, in words.

    """

    source: str
    model: str
    person_pixels: int | None
    parameters: Mapping[str, Any]
    frames: int
    seconds: float | None
    unplaced: float
    losses: Sequence[str]

    @classmethod
    def of(
        cls,
        source: Path,
        model: Path,
        parameters: Mapping[str, Any],
        survey: Survey,
        losses: Sequence[str],
    ) -> Summary:
        """Sum up a run. A report is passed on, so it names none of this machine's folders."""
        name = source.resolve().name
        return cls(
            name,
            model.stem,
            measured_pixels(model),
            parameters,
            survey.frames,
            survey.seconds,
            round(survey.unplaced, 4),
            [loss.replace(str(source), name) if source.name else loss for loss in losses],
        )


def write_summary(folder: Path, summary: Summary) -> None:
    """Write it beside the results."""
    with replacing(folder / SUMMARY) as scratch:
        record = {"format_version": _FORMAT_VERSION, **summary._asdict()}
        scratch.write_text(json.dumps(record, indent=1) + "\n")


def read_summary(folder: Path) -> Summary | None:
    """Return a folder's summary. One from before 0.5.0 has none."""
    if not (path := folder / SUMMARY).exists():
        return None
    try:
        record = json.loads(read_text(path))
        if (version := record["format_version"]) != _FORMAT_VERSION:
            raise UserError(f"{path} has format {version}; upgrade uav_detector")
        return Summary(
            str(record["source"]),
            str(record["model"]),
            record["person_pixels"] and int(record["person_pixels"]),
            dict(record["parameters"]),
            int(record["frames"]),
            None if record["seconds"] is None else float(record["seconds"]),
            float(record["unplaced"]),
            [str(loss) for loss in record["losses"]],
        )
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise UserError(f"{path} is damaged; copy it again, or run `detect` again") from error


def footprint_line(footprint: Footprint) -> str:
    """Return one line of `footprints.jsonl`, without its newline."""
    seconds, latitude, longitude, height, mesh = footprint
    rounded = np.concatenate([mesh[..., :2].round(1), mesh[..., 2:].round(2)], axis=-1)
    record = {
        "seconds": seconds and round(seconds, 3),
        "latitude": round(latitude, 8),
        "longitude": round(longitude, 8),
        "height": round(height, 1),
        "mesh": np.ma.masked_invalid(rounded).tolist(),
    }
    return json.dumps(record, separators=(",", ":"))


def parse_footprint(line: str) -> Footprint:
    """Read a line from `footprint_line`, or raise `ValueError`."""
    try:
        record = json.loads(line)
        seconds = None if record["seconds"] is None else float(record["seconds"])
        latitude, longitude, height = (float(record[k]) for k in Footprint._fields[1:4])
        mesh = np.array(record["mesh"], float)
    except (KeyError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(line) from error
    if not (
        abs(latitude) <= 90
        and abs(longitude) <= 180
        and np.isfinite([seconds or 0, height]).all()
        and mesh.shape[2:] == (3,)
        and min(mesh.shape) > 1
        and not (np.abs(mesh) > _FURTHEST).any()
    ):
        raise ValueError(line)
    return Footprint(seconds, latitude, longitude, height, mesh)


def read_footprints(path: Path) -> Iterator[Footprint]:
    """Yield a file's footprints."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
            try:
                if line.strip():
                    yield parse_footprint(line)
            except ValueError as error:
                raise UserError(
                    f"{path}, line {number} is no footprint; copy it again, or run `detect` again"
                ) from error
