"""Reading the areas in a GeoJSON, KML or KMZ file."""

from __future__ import annotations

import json
import logging
import math
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, List
from xml.etree.ElementTree import Element

import numpy as np
import pyproj
import shapely
from defusedxml import ElementTree

from uav_detector.core import limits
from uav_detector.core.errors import UserError
from uav_detector.core.storage import read_text

Rings = List[np.ndarray]  # an outline and then its holes, each (N, 2) longitudes and latitudes

_TURNS = np.array([[-360], [0], [360]])  # a polygon may reach over the 180th meridian
_NEAR = 0.45  # degrees of latitude
_MEMBERS = {"FeatureCollection": "features", "GeometryCollection": "geometries"}
_log = logging.getLogger(__name__)


class Area:
    """A file's polygons, for asking what lies in them."""

    def __init__(self, path: Path) -> None:
        self.name, self._shape = path.name, read_area(path)
        shapely.prepare(self._shape)

    def holds(self, degrees: np.ndarray) -> np.ndarray:
        """Tell which of (N, 2) latitudes and longitudes are inside, or on an edge."""
        held = shapely.intersects_xy(self._shape, degrees[:, 1] + _TURNS, degrees[:, 0])
        return held.sum(axis=0) > 0

    def is_near(self, latitude: float, longitude: float) -> bool:
        """Tell whether any of it is within about 50 km."""
        across, x = _NEAR / math.cos(math.radians(latitude)), longitude + _TURNS
        around = shapely.box(x - across, latitude - _NEAR, x + across, latitude + _NEAR)
        return bool(shapely.intersects(self._shape, around).any())


def read_area(path: Path) -> shapely.Geometry:
    """Return the union of a file's polygons, in longitude and latitude.

    Raises:
        UserError: The file is missing or damaged, or has no polygon.

    """
    if not path.is_file():
        raise UserError(f"{path}: no such file; give a GeoJSON, KML or KMZ file of polygons")
    try:
        shapes = list(_shapes(path))
        polygons = [_polygon(rings) for rings in shapes if rings]
    except UserError:
        raise
    except Exception as error:  # JSON, XML, ZIP and PROJ each have their own
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise UserError(
            f"{path} is not valid GeoJSON, KML or KMZ ({cause}); export it again"
        ) from error
    if not polygons:
        raise UserError(f"{path} has no polygon; draw each area as one, not as a line or a point")
    if lines := len(shapes) - len(polygons):
        _log.warning("%s has %d line(s), which are left out: only polygons are areas", path, lines)
    return shapely.union_all(polygons)


def _shapes(path: Path) -> Iterator[Rings]:
    """Yield each polygon's rings, and no rings for each line."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            members = [
                m for m in archive.infolist() if re.search(r"(?i)(^|/)[^./][^/]*\.kml$", m.filename)
            ]
            if sum(member.file_size for member in members) > limits.TEXT_BYTES:
                raise UserError(
                    f"{path} unpacks to over {limits.TEXT_BYTES // 10**6} MB; simplify it"
                )
            if not members:
                raise UserError(f"{path} is a ZIP file without KML; export as GeoJSON or KML")
            for member in members:
                yield from _kml(archive.read(member))
    elif (text := read_text(path).lstrip()).startswith("<"):
        yield from _kml(text)
    elif text:
        yield from _geojson(json.loads(text))


def _kml(document: str | bytes) -> Iterator[Rings]:
    root = ElementTree.fromstring(document)
    yield from ([] for _ in root.iterfind(".//{*}LineString"))
    for polygon in root.iterfind(".//{*}Polygon"):
        [outline], holes = (
            polygon.findall(f"{{*}}{side}BoundaryIs//{{*}}coordinates")
            for side in ("outer", "inner")
        )
        yield [_kml_ring(ring) for ring in (outline, *holes)]


def _kml_ring(coordinates: Element) -> np.ndarray:
    joined = ",".join(part.strip() for part in (coordinates.text or "").split(","))
    corners = [corner.split(",") for corner in joined.split()]
    if any(len(corner) not in (2, 3) for corner in corners):
        raise ValueError("a corner is not longitude,latitude or longitude,latitude,altitude")
    return np.array([corner[:2] for corner in corners], float)


def _geojson(document: Any) -> Iterator[Rings]:
    # QGIS and ArcGIS keep a layer's own coordinates, and name their system.
    system = (document.get("crs") or {}).get("properties", {}).get("name", "OGC:CRS84")
    to_degrees = pyproj.Transformer.from_crs(system, 4326, always_xy=True).transform
    for geometry in _geometries(document):
        kind, parts = geometry["type"], geometry["coordinates"]
        for part in parts if kind.startswith("Multi") else [parts]:
            if kind.endswith("LineString"):
                yield []
            elif kind.endswith("Polygon") and part:
                rings = (np.array([corner[:2] for corner in ring], float) for ring in part)
                yield [np.column_stack(to_degrees(*ring.T)) for ring in rings]


def _geometries(node: Any) -> Iterator[Any]:
    if node is None:  # CalTopo's folders are features without one
        return
    if node["type"] == "Feature":
        yield from _geometries(node.get("geometry"))
    elif node["type"] in _MEMBERS:
        for member in node[_MEMBERS[node["type"]]]:
            yield from _geometries(member)
    elif re.fullmatch("(Multi)?(Point|LineString|Polygon)", node["type"]):
        yield node
    else:
        raise ValueError(f"{node['type']!r} is no type of GeoJSON's")


def _polygon(rings: Rings) -> shapely.Geometry:
    """Return what an outline encloses, also where it crosses itself or the 180th meridian."""
    for ring in rings:
        if len(ring) < 3:
            raise ValueError("a polygon has fewer than three corners")
        if not (np.abs(ring) <= (360, 90)).all():
            raise ValueError("a corner is not a longitude and then a latitude, in degrees")
        if np.ptp(ring[:, 0]) < 360:  # else it is meant to go round the world
            ring[:, 0] += np.round((rings[0][0, 0] - ring[:, 0]) / 360) * 360
    outline, *holes = (shapely.make_valid(shapely.Polygon(ring)).buffer(0) for ring in rings)
    if outline.is_empty:
        raise ValueError("a polygon encloses nothing")
    return outline.difference(shapely.union_all(holes))
