"""The report's folder. Its files arrive together, and replace only an earlier report's."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from shapely.geometry.base import BaseGeometry

from uav_detector.core.errors import UserError
from uav_detector.core.storage import replacing, replacing_files
from uav_detector.report import exports
from uav_detector.report.area import cover, polygons
from uav_detector.report.flight import Flight
from uav_detector.report.notes import notes
from uav_detector.report.review import Mark
from uav_detector.report.settings import MapSettings, SearchSettings
from uav_detector.report.template import is_page, render

PAGE = "report.html"
_BESIDE = (
    "alerts.kml", "alerts.gpx", "alerts.csv", "searched.geojson", "gaps.geojson", "searched.kml",
)  # fmt: skip


def earlier_report(folder: Path, overwrite: bool) -> list[Path]:
    """Return the files that a report is to replace, or refuse the folder."""
    files = [folder / name for name in (PAGE, *_BESIDE) if (folder / name).exists()]
    if files and not is_page(folder / PAGE):
        raise UserError(
            f"{files[0]} is in the way, and is no mission report's; choose a new folder"
        )
    if files and not overwrite:
        raise UserError(f"{folder} holds a report; choose a new folder, or give --overwrite")
    return files


def write_report(
    flight: Flight,
    folder: Path,
    search: SearchSettings,
    online: MapSettings,
    marks: Mapping[int, Mark],
    assigned: BaseGeometry | None,
    overwrite: bool,
) -> dict[str, Any]:
    """Write the page and the files beside it, and return the report's figures and notes."""
    alerts = [a._replace(review=marks.get(a.number, Mark("", "")).review) for a in flight.alerts]
    flight = flight._replace(alerts=alerts)
    measured = flight.summary.person_pixels if flight.summary else None
    pixels, coverage = search.pixels(measured), None
    files = {
        "alerts.kml": exports.alerts_kml(flight.name, alerts),
        "alerts.gpx": exports.alerts_gpx(flight.name, alerts),
        "alerts.csv": exports.alerts_csv(alerts),
    }
    figures: dict[str, Any] = {"alerts": len(alerts)}
    if flight.footprints:
        coverage = cover(flight.footprints, pixels / search.person_size, assigned)
        searched = polygons(coverage.searched)
        files["searched.geojson"] = exports.areas_geojson("Searched", coverage, searched)
        files["gaps.geojson"] = exports.areas_geojson("Gap", coverage, coverage.gaps)
        files["searched.kml"] = exports.searched_kml(flight.name, coverage)
        figures.update(coverage.figures(), person_pixels=pixels, person_size_m=search.person_size)
    figures["notes"] = list(notes(flight, coverage, not (measured or search.person_pixels)))
    files[PAGE] = render(flight, coverage, figures, marks, online)
    with replacing_files(folder, partial(earlier_report, folder, overwrite)) as new:
        for name, content in files.items():
            with replacing(new / name) as scratch:
                scratch.write_bytes(content)
    return figures
