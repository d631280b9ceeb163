"""The searched area and its gaps, from the footprints."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from contourpy import contour_generator
from pyproj import Proj
from shapely.affinity import translate
from shapely.geometry.base import BaseGeometry

from uav_detector.geolocation.footprints import Footprint
from uav_detector.geolocation.globe import Anchor

_DETAIL = 0.2  # metres within which outlines are simplified
_NARROWEST_GAP = 1.0  # metres; a person would reach out of less
# A strip or a bay up to one of these widths in metres is a gap, if so much of its edge is searched.
_GAP_WIDTHS, _ENCLOSED = (12.0, 50.0, 200.0), 2 / 3
_LEAST_BAY = 0.05  # of one frame's searched area; a turning camera's corners leave smaller notches
_LONGEST_STEP = 5.0  # seconds without a footprint, and five usual ones, that break the path


class Plane:
    """An equal-area map in metres, about one place."""

    def __init__(self, latitude: float, longitude: float) -> None:
        self._longitude = longitude
        self._projection = Proj(proj="laea", lat_0=latitude, lon_0=longitude, ellps="WGS84")

    def metres(self, degrees: np.ndarray) -> np.ndarray:
        """Return x and y for (N, 2) longitudes and latitudes."""
        return np.column_stack(self._projection(*degrees.T))

    def on_globe(self, shape: BaseGeometry) -> BaseGeometry:
        """Return a shape in longitudes and latitudes, cut at the antimeridian (RFC 7946)."""
        whole = shapely.make_valid(shapely.transform(shape, self.degrees))
        if not np.abs(whole.bounds[::2]).max() > 180:
            return whole
        globe = shapely.box(-180, -90, 180, 90)
        return shapely.union_all([translate(whole, turn) & globe for turn in (-360, 0, 360)])

    def degrees(self, xy: np.ndarray) -> np.ndarray:
        """Undo `metres`. Longitudes run on past 180, so that no line jumps."""
        longitudes, latitudes = self._projection(xy[:, 0], xy[:, 1], inverse=True)
        unwrapped = (longitudes - self._longitude + 180) % 360 - 180 + self._longitude
        return np.column_stack([unwrapped, latitudes])


class Coverage(NamedTuple):
    """Shapes on a `Plane`.

    Attributes:
        plane: That plane.
        path: The camera's.
        seen: All ground that was in view.
        searched: The part in which a person would have been found.
        gaps: What was left out, largest first.
        assigned: The area that was to be searched, if one is given.

    """

    plane: Plane
    path: BaseGeometry
    seen: BaseGeometry
    searched: BaseGeometry
    gaps: list[shapely.Polygon]
    assigned: BaseGeometry | None

    def figures(self) -> dict[str, float]:
        """Return the lengths and areas."""
        figures: dict[str, float] = {
            "path_m": round(self.path.length),
            "in_view_m2": round(self.seen.area),
            "searched_m2": round(self.searched.area),
            "gaps": len(self.gaps),
            "gaps_m2": round(sum(gap.area for gap in self.gaps)),
        }
        if self.assigned:
            share = (self.assigned & self.searched).area / self.assigned.area
            figures["percent_of_area_searched"] = math.floor(1000 * share + 1e-6) / 10
        return figures


def cover(
    footprints: Sequence[Footprint], pixels_a_metre: float, assigned: BaseGeometry | None = None
) -> Coverage:
    """Work out what was searched.

    Args:
        footprints: At least one, in the order taken.
        pixels_a_metre: The resolution at which a person is large enough.
        assigned: In longitudes and latitudes. All of it that is not searched is then a gap.

    """
    plane = Plane(footprints[0].latitude, footprints[0].longitude)
    views = np.array([_view(plane, one, pixels_a_metre) for one in footprints], object)
    in_view, sharp = views.T
    if footprints[0].seconds is not None:  # in footage, an object must stay in view to alert
        sharp = shapely.intersection(sharp[:-1], sharp[1:])
    searched = _united(sharp)
    if assigned is None:
        left_out = _enclosed(searched, _LEAST_BAY * shapely.area(sharp).max(initial=0))
    else:
        assigned = _united([shapely.make_valid(shapely.transform(assigned, plane.metres))])
        left_out = assigned - searched
    gaps = [gap for gap in polygons(left_out) if gap.buffer(-_NARROWEST_GAP / 2).area]
    gaps.sort(key=lambda gap: -gap.area)
    return Coverage(plane, _path(plane, footprints), _united(in_view), searched, gaps, assigned)


def polygons(shapes: Any) -> list[shapely.Polygon]:
    """Return the polygons in one shape or several, without the lines where they only touched."""
    parts = shapely.get_parts(shapely.get_parts(shapes))
    is_polygon = shapely.get_type_id(parts) == shapely.GeometryType.POLYGON
    return parts[is_polygon & ~shapely.is_empty(parts)].tolist()


def _view(plane: Plane, footprint: Footprint, pixels_a_metre: float) -> list[BaseGeometry]:
    """Return the ground in view, and the part of it that is seen finely enough."""
    mesh = footprint.mesh
    usable = np.isfinite(mesh).all(axis=-1) & (mesh[..., 2] > 0)
    mesh = np.where(usable[..., None], mesh, 1.0)
    camera = Anchor(np.zeros(2), footprint.latitude, footprint.longitude)
    xy = plane.metres(camera.degrees(mesh[..., :2].reshape(-1, 2))[:, ::-1])
    # A pixel's size grows evenly with the range, so it is that which is interpolated.
    sizes = np.ma.array(1 / mesh[..., 2], mask=~usable)
    x, y = xy.T.reshape(2, *usable.shape)
    contours = contour_generator(x, y, sizes, corner_mask=False, fill_type="OuterOffset")
    return [_filled(*contours.filled(0, most)) for most in (np.inf, 1 / pixels_a_metre)]


def _filled(points: Any, offsets: Any) -> BaseGeometry:
    rings = (np.split(xy, starts[1:-1]) for xy, starts in zip(points, offsets))
    shape = shapely.MultiPolygon([shapely.Polygon(outer, holes) for outer, *holes in rings])
    return shape.simplify(_DETAIL / 2, preserve_topology=False).buffer(0)


def _united(shapes: Any) -> BaseGeometry:
    whole = shapely.union_all(polygons(shapes)).simplify(_DETAIL)
    return shapely.MultiPolygon([part for part in polygons(whole) if part.area > _DETAIL**2])


def _enclosed(searched: BaseGeometry, least_bay: float) -> BaseGeometry:
    """Return the holes in an area, and the strips and deep bays between its parts."""
    parts = polygons(searched)
    found = [shapely.Polygon(ring) for part in parts for ring in part.interiors]
    solid = shapely.union_all([shapely.Polygon(part.exterior) for part in parts])
    edge = solid.buffer(_DETAIL)
    shapely.prepare(edge)
    for width in _GAP_WIDTHS:
        closed = solid.buffer(width / 2, quad_segs=8).buffer(-width / 2, quad_segs=8)
        for bay in polygons(closed - solid):
            if bay.area > least_bay:
                outline = bay.boundary
                around = shapely.line_interpolate_point(outline, np.linspace(0, outline.length, 99))
                found += [bay] * bool(shapely.intersects(edge, around).mean() >= _ENCLOSED)
    return shapely.union_all(found) - searched


def _path(plane: Plane, footprints: Sequence[Footprint]) -> BaseGeometry:
    xy = plane.metres(np.array([(one.longitude, one.latitude) for one in footprints]))
    steps = np.diff([one.seconds or 0 for one in footprints])
    longest = _LONGEST_STEP * max(np.median(steps), 1) if len(steps) else 0
    legs = np.split(xy, np.flatnonzero(steps > longest) + 1)
    lines = shapely.MultiLineString([leg for leg in legs if np.ptp(leg, axis=0).any()])
    return lines.simplify(_DETAIL, preserve_topology=False)
