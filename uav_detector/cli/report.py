"""`uav-detector report`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from uav_detector.cli import options
from uav_detector.cli.options import EXISTING, FOLDER, settings_options, typed
from uav_detector.core.errors import UserError
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.report.settings import MapSettings, SearchSettings

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("source", type=EXISTING)
@click.option("-o", "--output", type=FOLDER, required=True, help="The folder for the report.")
@click.option("--title", default="", help="The heading, in place of the source's name.")
@click.option("--area", type=_FILE, help="The area that was to be searched, as GeoJSON or KML.")
@click.option("--review", "reviews", type=_FILE, multiple=True, help="Marks that a reviewer saved.")
@options.overwrite_option
@options.json_option
@settings_options("search", SearchSettings)
@settings_options("online", MapSettings)
@click.option("--model", default="", help="For a bag: the model that flew, if it is your own.")
@click.option("--pose-topic", help="A bag's pose topic, if it does not say which flew.")
@click.option("--gimbal-topic", help="The same for its gimbal.")
@settings_options("ground", GroundSettings)
def report(
    source: Path,
    output: Path,
    title: str,
    area: Path | None,
    reviews: tuple[Path, ...],
    overwrite: bool,
    as_json: bool,
    search: SearchSettings,
    online: MapSettings,
    model: str,
    pose_topic: str | None,
    gimbal_topic: str | None,
    ground: GroundSettings,
) -> None:
    """Map a flight's alerts, searched area and gaps, from its bag or a folder of `detect`.

    Writes report.html; alerts.kml, alerts.gpx and alerts.csv; and searched.geojson, gaps.geojson
    and searched.kml. The options from --model on are for a bag, whose own settings they replace.
    """
    from uav_detector.io.playing import check_whole
    from uav_detector.io.sources import is_bag
    from uav_detector.report.folder import is_results, read_folder
    from uav_detector.report.review import read_reviews
    from uav_detector.report.writing import PAGE, earlier_report, write_report

    replaced = [file.resolve() for file in earlier_report(output, overwrite)]
    if area and area.resolve() in replaced:
        raise UserError(f"the report would overwrite {area}; choose another output folder")
    assigned: Any = None
    if area:
        from uav_detector.geolocation.area_file import read_area

        assigned = read_area(area)
    losses: list[str] = []
    if is_results(source):
        chosen = {"model": model, "pose_topic": pose_topic, "gimbal_topic": gimbal_topic}
        if for_bags := [*typed(ground), *filter(chosen.get, chosen)]:
            raise UserError(
                f"{source} is no bag; give --{for_bags[0].replace('_', '-')} to `detect`"
            )
        flight = read_folder(source)
    elif is_bag(source):
        from uav_detector.report.bag import read_bag

        flight = read_bag(
            source, model, {"pose": pose_topic, "gimbal": gimbal_topic}, ground, typed(ground)
        )
        losses += flight.summary.losses if flight.summary else []
    else:
        raise UserError(
            f"{source} is neither a bag nor a folder of results; "
            "run `uav-detector detect` on it, and report on the folder that it writes"
        )
    flight = flight._replace(name=title or flight.name)
    marks = read_reviews(reviews, flight.alerts)
    figures = write_report(flight, output, search, online, marks, assigned, overwrite)
    options.report({**figures, "page": str(output / PAGE)}, as_json)
    check_whole(0, losses, f"the report on the rest is in {output}")
