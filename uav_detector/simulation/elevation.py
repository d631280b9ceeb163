"""A simulated flight's hills as an elevation GeoTIFF, such as a mapping agency gives."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pyproj
import tifffile

from uav_detector.geolocation.globe import Anchor
from uav_detector.simulation.bag import ORIGIN
from uav_detector.simulation.flight import hills_of
from uav_detector.simulation.settings import FlightSettings

_UTM = 32632  # the EPSG code of the origin's zone
_CELL, _MARGIN = 5.0, 500.0  # metres
_DATUM = 430.0  # the file's height at the take-off point, where the drone's is 0
_PIXEL_SCALE, _TIEPOINT, _GEO_KEYS = 33550, 33922, 34735  # TIFF tags
# After a header: it is projected, a pixel is an area, and the projection is that.
_KEYS = (1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 1, 3072, 0, 1, _UTM)


def write_elevation(path: Path, settings: FlightSettings) -> None:
    """Write the ground that the flight can see."""
    anchor = Anchor(np.zeros(2), *ORIGIN)
    utm = pyproj.Transformer.from_crs(4326, _UTM)
    far = (settings.lane_length, (settings.lanes - 1) * settings.lane_spacing)
    corners = np.array([(x, y) for x in (0, far[0]) for y in (0, far[1])])
    margin = _MARGIN + settings.lane_spacing * (settings.lanes > 1)
    xs, ys = (
        np.arange(axis.min() - margin, axis.max() + margin, _CELL).round()
        for axis in utm.transform(*anchor.degrees(corners).T)
    )
    eastings, northings = np.meshgrid(xs, ys[::-1])
    latitudes, longitudes = utm.transform(eastings, northings, direction="INVERSE")
    heights = hills_of(settings).heights(anchor.place(latitudes, longitudes)) + _DATUM
    tags = [
        (_PIXEL_SCALE, "d", 3, (_CELL, _CELL, 0), True),
        (_TIEPOINT, "d", 6, (0, 0, 0, xs[0] - _CELL / 2, ys[-1] + _CELL / 2, 0), True),
        (_GEO_KEYS, "H", len(_KEYS), _KEYS, True),
    ]
    tifffile.imwrite(
        path, heights.astype(np.float32), compression="zlib", metadata=None, extratags=tags
    )
