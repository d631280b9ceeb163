"""Flights to report on, and reading a report with other people's libraries."""

import csv
import json
from contextlib import redirect_stdout
from io import StringIO

import gpxpy
import numpy as np
import pyogrio
import shapely
from pyproj import Transformer

from support.running import call
from uav_detector.simulation.bag import ORIGIN
from uav_detector.simulation.camera import Camera, attitude

TO_METRES = Transformer.from_crs(
    "EPSG:4326", "+proj=aeqd +lat_0={} +lon_0={} +ellps=WGS84".format(*ORIGIN), always_xy=True
)


def lanes(*norths, height=30.0, length=100):
    """Yield cameras at 2 Hz that look straight down, and see 42 m across from 30 m."""
    for lane, north in enumerate(norths):
        for east in range(0, length + 1, 5):
            position = np.array([east, north, height], float)
            yield 100 * lane + east / 10, Camera((1280, 720), position, attitude(0, 0, 0))


def report(source, folder, *options):
    """Return the figures."""
    with redirect_stdout(StringIO()) as printed:
        call("report", source, "-o", folder, "--json", *options)
    return json.loads(printed.getvalue())


def by_gdal(path):
    """Return each feature's geometry by its name."""
    meta, _, shapes, fields = pyogrio.raw.read(path, force_2d=True)
    names = dict(zip(map(str.lower, meta["fields"]), fields)).get("name", [])
    return dict(zip(names, shapely.from_wkb(shapes)))


def in_metres(shape):
    return shapely.transform(shape, TO_METRES.transform, interleaved=False)


def area_in(path):
    return in_metres(shapely.union_all(list(by_gdal(path).values())))


def rows(folder):
    with (folder / "alerts.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def waypoints(folder):
    return gpxpy.parse((folder / "alerts.gpx").read_bytes()).waypoints


def places(folder):
    """Return the latitudes and longitudes in each of the three files."""
    return {
        "kml": [(point.y, point.x) for point in by_gdal(folder / "alerts.kml").values()],
        "gpx": [(point.latitude, point.longitude) for point in waypoints(folder)],
        "csv": [(float(r["latitude"]), float(r["longitude"])) for r in rows(folder) if r["mgrs"]],
    }
