"""The searched area, against the simulator's own camera."""

import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod
from report_speed import record
from support.reports import TO_METRES, area_in, by_gdal, in_metres, lanes, report

from uav_detector.geolocation.footprints import Footprint
from uav_detector.report.area import cover
from uav_detector.report.exports import areas_geojson
from uav_detector.simulation import flight as simulation
from uav_detector.simulation.elevation import write_elevation
from uav_detector.simulation.settings import FlightSettings

TWELVE = ["--person-pixels", 12]
SCALE = 1216 / 1280


def true_cameras(settings, monkeypatch):
    monkeypatch.setattr(simulation, "render", lambda *_: None)
    return [(time, camera) for time, camera, _ in simulation.fly(settings)]


def truly_searched(cameras, hills):
    """Return the middles of the 2 m squares where a ball of 0.7 m spans 12 px for 0.4 s."""
    xy = np.mgrid[-60:200:2, -100:200:2].reshape(2, -1).T + 1.0
    ground = np.column_stack([xy, hills.heights(xy)])
    searched, run = np.zeros(len(xy), bool), np.zeros(len(xy))
    for _, camera in cameras:
        at = camera.project(ground)
        rows = np.flatnonzero(((at > 0) & (at < camera.size_wh)).all(axis=1))
        sight = ground[rows] - camera.position
        side = np.cross(sight, [0, 0, 1])
        steps = [
            0.7 * v / np.linalg.norm(v, axis=1)[:, None] for v in (side, np.cross(sight, side))
        ]
        outline = np.stack([camera.project(ground[rows] + step) - at[rows] for step in steps], 1)
        large = np.zeros(len(xy), bool)
        large[rows] = SCALE * np.sqrt(np.abs(np.linalg.det(outline))) >= 12
        run = (run + 1) * large
        searched |= run >= 3  # frames at 5 Hz
    return xy[searched]


@pytest.mark.parametrize("slope", [0.0, 0.2])
def test_the_searched_area_is_the_simulators(slope, tmp_path, monkeypatch):
    settings = FlightSettings(4, 50.0, 5.0, altitude=42.0, hills=slope, lanes=2, lane_spacing=100.0)
    cameras, noise = true_cameras(settings, monkeypatch), simulation.PoseNoise(settings)
    bag = record(tmp_path / "bag", [(time, noise(camera, time)) for time, camera in cameras])
    write_elevation(tmp_path / "hills.tif", settings)
    terrain = ["--terrain", tmp_path / "hills.tif"] * bool(slope)
    figures = report(bag, tmp_path, *TWELVE, *terrain)

    truth = truly_searched(cameras, simulation.hills_of(settings))
    searched, gaps = area_in(tmp_path / "searched.geojson"), area_in(tmp_path / "gaps.geojson")
    assert searched.area == pytest.approx(4 * len(truth), rel=0.05)
    assert searched.area == pytest.approx(figures["searched_m2"], rel=0.001)
    assert shapely.contains_xy(searched, *truth.T).mean() > 0.95
    assert searched.area < 0.85 * figures["in_view_m2"]
    assert gaps.contains(shapely.Point(35, 50))
    assert shapely.contains_xy(gaps, *truth.T).mean() < 0.01


@pytest.mark.parametrize(("norths", "width"), [((0, 40, 80), 0), ((0, 80), 38), ((0, 45), 3)])
def test_a_strip_that_is_left_out_is_a_gap(norths, width, tmp_path):
    figures = report(record(tmp_path / "bag", lanes(*norths)), tmp_path, *TWELVE)
    assert figures["gaps"] == bool(width)
    assert figures["gaps_m2"] == pytest.approx(width * 113.6, rel=0.08)
    shapes = by_gdal(tmp_path / "searched.kml")
    assert list(shapes) == ["Searched", *["Gap 1"] * bool(width), "Path"]
    assert in_metres(shapes["Searched"]).area == pytest.approx(figures["searched_m2"], rel=0.002)
    assert in_metres(shapes["Path"]).length == pytest.approx(100 * len(norths), abs=0.1)


def test_a_lane_that_is_flown_too_high_is_a_gap_unless_it_is_tiled(tmp_path):
    high = [(time + 300, camera) for time, camera in lanes(40, height=51.7)]
    figures = [
        report(record(tmp_path / name, [*lanes(0, 80), *high], parameters=flown), out, *TWELVE)
        for name, flown in {"plain": {}, "tiled": {"tiles": 2}}.items()
        for out in [tmp_path / f"{name}-report"]
    ]
    small = report(tmp_path / "tiled", tmp_path / "child", *TWELVE, "--person-size", 0.5)
    plain, tiled, child = (one["gaps_m2"] for one in (*figures, small))
    assert tiled == 0 < plain < child  # the frame's corners are finer than its middle


def test_with_an_area_all_that_is_not_searched_is_a_gap(tmp_path):
    corners = [(0, -21), (100, -21), (100, 63), (0, 63), (0, -21)]
    ring = [TO_METRES.transform(*xy, direction="INVERSE") for xy in corners]
    (tmp_path / "area.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    bag = record(tmp_path / "bag", lanes(0))
    figures = report(bag, tmp_path / "out", "--area", tmp_path / "area.geojson", *TWELVE)
    assert figures["percent_of_area_searched"] == pytest.approx(50, abs=0.3)
    assert area_in(tmp_path / "out/gaps.geojson").bounds == pytest.approx((0, 21, 100, 63), abs=0.1)


def test_ground_that_is_only_glimpsed_is_not_searched(tmp_path):
    (_, camera), *_ = lanes(0)
    jumps = [
        (n / 2, replace(camera, position=camera.position + 50 * n * np.eye(3)[0])) for n in range(4)
    ]
    figures = report(record(tmp_path / "bag", jumps), tmp_path)
    assert (figures["searched_m2"], figures["in_view_m2"]) == (0, pytest.approx(3971, rel=0.01))
    assert "too briefly" in figures["notes"][0]


def square(seconds, latitude, longitude, side):
    east, north = np.meshgrid(*[np.linspace(-side / 2, side / 2, 3)] * 2)
    return Footprint(seconds, latitude, longitude, 30, np.dstack([east, north, 0 * east + 20]))


@given(
    st.floats(-85, 85),
    st.sampled_from([-180, 179.9999, 180]) | st.floats(-180, 180),
    st.floats(20, 300),
)
def test_a_photographs_square_keeps_its_area_anywhere_on_the_globe(latitude, longitude, side):
    coverage = cover([square(None, latitude, longitude, side)], 10)
    [feature] = json.loads(areas_geojson("Searched", coverage, [coverage.searched]))["features"]
    shape = shapely.geometry.shape(feature["geometry"])
    assert shape.is_valid
    assert np.abs(shape.bounds[::2]).max() <= 180
    # Positive only where outer rings run anticlockwise, as RFC 7946 has it.
    area, _ = Geod(ellps="WGS84").geometry_area_perimeter(shape)
    assert area == pytest.approx(side**2, rel=0.002)


@given(st.integers(0, 2**32), st.booleans())
def test_any_meshes_give_valid_shapes_that_do_not_overlap(seed, stills):
    rng, footprints = np.random.default_rng(seed), []
    for index in range(rng.integers(1, 6)):
        one = square(None if stills else index, *rng.normal(47, 2e-4, 2), 40)
        mesh = one.mesh + rng.normal(0, rng.choice([1, 30]), (3, 3, 3))
        footprints.append(one._replace(mesh=np.where(rng.random((3, 3, 1)) < 0.1, np.nan, mesh)))
    coverage = cover(footprints, 19)
    assert all(shape.is_valid for shape in [coverage.seen, coverage.searched, *coverage.gaps])
    assert sum((gap & coverage.searched).area for gap in coverage.gaps) < 1e-3
