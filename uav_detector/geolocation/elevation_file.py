"""Reading an elevation GeoTIFF.

GDAL and tifffile's decompressors have no wheels for the Xavier's Python, so tifffile reads the tags
and OpenCV the heights.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import pyproj
import tifffile

from uav_detector.core import limits
from uav_detector.core.errors import UserError

_GDAL_METADATA, _GDAL_NODATA = 42112, 42113  # TIFF tags
_USER_DEFINED, _PIXEL_IS_POINT, _PROJECTED = 32767, 2, 1  # values of GeoTIFF's keys
_UNIT_CODES = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}  # EPSG's, in metres
_UNIT_NAMES = {"m(et(re|er)s?)?": 9001, "(us.*f(oo|ee)?t|f(oo|ee)?t.?us)": 9003, "f(oo|ee)?t": 9002}
_LOWEST, _HIGHEST = -500, 9000  # metres; what lies outside marks a void
_CONVERT = "convert it: gdalwarp -t_srs EPSG:4326 -r bilinear -ot Float32 -co COMPRESS=LZW IN OUT"


class ElevationFile(NamedTuple):
    """A file's heights and where they lie."""

    name: str
    grid: np.ndarray  # metres over the file's own datum; NaN in a void
    projection: pyproj.Transformer  # from longitude and latitude
    to_cell: np.ndarray  # (2, 3), from its coordinates and 1; whole numbers are the cells' centres

    def cells(self, degrees: np.ndarray) -> np.ndarray:
        """Return the columns and rows of (N, 2) latitudes and longitudes."""
        projected = np.column_stack(self.projection.transform(degrees[:, 1], degrees[:, 0]))
        projected[~np.isfinite(projected)] = np.nan
        return projected @ self.to_cell[:, :2].T + self.to_cell[:, 2]


def read_elevation(path: Path) -> ElevationFile:
    """Return a GeoTIFF's one band as heights in metres, or refuse the file."""
    if not path.is_file():
        raise UserError(f"{path}: no such elevation file; check terrain")
    try:
        with _quiet(), tifffile.TiffFile(path) as tiff:
            page = tiff.pages.first
            keys, tags = page.geotiff_tags or {}, {tag.code: tag.value for tag in page.tags}
            shape, end = page.shape, max(np.add(page.dataoffsets, page.databytecounts))
    except Exception as error:  # tifffile raises whatever a damaged header leads to
        raise UserError(f"{path} is not a readable GeoTIFF; restore it, or {_CONVERT}") from error
    if end > path.stat().st_size:
        raise UserError(f"{path} is cut short; copy it again")
    if len(shape) != 2 or min(shape) < 2 or page.dtype == np.uint8:
        raise UserError(f"{path} is a picture and holds no heights; give an elevation model")
    if shape[0] * shape[1] > limits.PIXELS:
        raise UserError(
            f"{path} is over the limit of {limits.PIXELS // 10**6} million cells; "
            "cut it to the area of the flight"
        )
    crs, to_cell = _crs(path, keys), _to_cell(path, keys)
    grid = _heights(path, np.dtype(page.dtype), tags, _metres_a_unit(path, keys, tags, crs))
    projection = pyproj.Transformer.from_crs(4326, crs, always_xy=True)
    return ElevationFile(path.name, grid, projection, to_cell)


def _crs(path: Path, keys: dict[str, Any]) -> pyproj.CRS:
    projected = keys.get("GTModelTypeGeoKey") == _PROJECTED or "ProjectedCSTypeGeoKey" in keys
    code = int(keys.get("ProjectedCSTypeGeoKey" if projected else "GeographicTypeGeoKey", 0))
    # ArcGIS spells a system out in a citation.
    spelt = re.search(r"ESRI PE String = ([^|]*\])", "|".join(map(str, keys.values())))
    try:
        return pyproj.CRS(spelt[1] if spelt and code in (0, _USER_DEFINED) else code)
    except pyproj.exceptions.CRSError as error:
        if not keys:
            raise UserError(f"{path} does not say where it lies; export it as a GeoTIFF") from error
        raise UserError(f"{path} has no EPSG code for its coordinates; {_CONVERT}") from error


def _to_cell(path: Path, keys: dict[str, Any]) -> np.ndarray:
    try:
        if "ModelTransformation" in keys:
            matrix = np.reshape(keys["ModelTransformation"], (4, 4))[np.ix_([0, 1, 3], [0, 1, 3])]
        else:
            column, row, _, x, y, _ = keys["ModelTiepoint"]
            wide, high, _ = keys["ModelPixelScale"]
            matrix = np.array([[wide, 0, x - column * wide], [0, -high, y + row * high], [0, 0, 1]])
        to_cell = np.linalg.inv(matrix)[:2]
    except (KeyError, ValueError, np.linalg.LinAlgError) as error:
        raise UserError(f"{path} is not placed as a regular grid; {_CONVERT}") from error
    if keys.get("GTRasterTypeGeoKey") != _PIXEL_IS_POINT:
        to_cell[:, 2] -= 0.5
    return to_cell


def _band_item(tags: dict[int, Any], role: str) -> str:
    found = re.search(f'role="{role}"[^>]*>([^<]*)<', str(tags.get(_GDAL_METADATA, "")))
    return found[1].strip() if found else ""


def _metres_a_unit(
    path: Path, keys: dict[str, Any], tags: dict[int, Any], crs: pyproj.CRS
) -> float:
    remedy = "state it: gdal_edit.py -units m FILE, or -units ft"
    if named := _band_item(tags, "unittype"):
        for pattern, code in _UNIT_NAMES.items():
            if re.fullmatch(pattern, named, re.IGNORECASE):
                return _UNIT_CODES[code]
        raise UserError(f"{path} has heights in {named!r}, which is no known unit; {remedy}")
    if (code := int(keys.get("VerticalUnitsGeoKey", 0))) in _UNIT_CODES:
        return _UNIT_CODES[code]
    vertical = str(int(keys.get("VerticalCSTypeGeoKey", 0)))
    if vertical in pyproj.database.get_codes("EPSG", "VERTICAL_CRS"):
        return pyproj.CRS.from_epsg(vertical).axis_info[0].unit_conversion_factor
    if crs.is_projected and crs.axis_info[0].unit_conversion_factor != 1:
        raise UserError(f"{path} is laid out in feet, and gives its heights no unit; {remedy}")
    return 1.0


def _heights(path: Path, dtype: np.dtype, tags: dict[int, Any], metres_a_unit: float) -> np.ndarray:
    try:
        with _quiet():
            stored = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        if stored is None or stored.itemsize != dtype.itemsize:
            raise ValueError("OpenCV cannot decode it")
        # OpenCV 4.5 takes 32-bit integers for floats.
        grid = stored.view(dtype.newbyteorder("=")).astype(np.float32, copy=False)
        with np.errstate(over="ignore", invalid="ignore"):
            grid[grid == np.float32(tags.get(_GDAL_NODATA, "nan"))] = np.nan
            grid *= float(_band_item(tags, "scale") or 1) * metres_a_unit
            grid += float(_band_item(tags, "offset") or 0) * metres_a_unit
            grid[(grid < _LOWEST) | (grid > _HIGHEST)] = np.nan
    except (cv2.error, ValueError) as error:
        raise UserError(
            f"{path} is damaged, or this OpenCV lacks its format; {_CONVERT}"
        ) from error
    if np.isnan(grid).all():
        raise UserError(f"{path} holds no height from {_LOWEST} to {_HIGHEST} m; check the file")
    return grid


@contextmanager
def _quiet() -> Iterator[None]:
    """Keep OpenCV from naming each of GeoTIFF's tags, and tifffile from doubting GDAL's voids."""
    opencv: Any = getattr(cv2.utils, "logging", cv2)  # 4.5 has these at its top
    log, level = logging.getLogger("tifffile"), opencv.getLogLevel()
    was, log.disabled = log.disabled, True
    opencv.setLogLevel(0)
    try:
        yield
    finally:
        log.disabled = was
        opencv.setLogLevel(level)
