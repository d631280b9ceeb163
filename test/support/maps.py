"""Elevation files and zones round 47° N, 8° E."""

import json

import numpy as np
import pyproj
import tifffile

from uav_detector.geolocation.globe import Anchor

HOME = Anchor(np.zeros(2), 47.0, 8.0)


def write_geotiff(path, heights, epsg=32632, cell=10.0, point=False, keys=(), tags=(), **options):
    """Write 121 x 121 cells round `HOME`. `heights` takes arrays of metres east and north."""
    projection = pyproj.Transformer.from_crs(4326, epsg, always_xy=True)
    (x, y), steps = projection.transform(HOME.longitude, HOME.latitude), cell * np.arange(-60, 61)
    longitudes, latitudes = projection.transform(
        *np.meshgrid(x + steps, y - steps), direction="INVERSE"
    )
    reach, projected = cell * (60 if point else 60.5), pyproj.CRS(epsg).is_projected
    entries = {1024: 2 - projected, 1025: 1 + point, 2048 + 1024 * projected: epsg, **dict(keys)}
    directory = [
        1,
        1,
        0,
        len(entries),
        *(n for k in sorted(entries) for n in (k, 0, 1, entries[k])),
    ]
    extra = [
        (33550, "d", 3, (cell, cell, 0), True),
        (33922, "d", 6, (0, 0, 0, x - reach, y + reach, 0), True),
        (34735, "H", len(directory), directory, True),
        *((code, "s", 0, text, True) for code, text in dict(tags).items()),
    ]
    grid = heights(*np.moveaxis(HOME.place(latitudes, longitudes), -1, 0))
    tifffile.imwrite(path, grid.astype(options.pop("dtype", "f4")), extratags=extra, **options)
    return str(path)


def rectangle(west, south, east, north):
    """Return a ring of longitudes and latitudes, for metres from `HOME`."""
    corners = [(west, south), (east, south), (east, north), (west, north), (west, south)]
    return HOME.degrees(np.array(corners, float))[:, ::-1].tolist()


def write_zone(path, *rings):
    path.write_text(json.dumps({"type": "Polygon", "coordinates": rings}))
    return str(path)
