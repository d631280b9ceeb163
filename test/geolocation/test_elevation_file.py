from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from support.maps import HOME, write_geotiff

from uav_detector.core import limits
from uav_detector.core.errors import UserError
from uav_detector.geolocation.elevation_file import read_elevation
from uav_detector.geolocation.terrain import interpolated

PLACES = np.array([[0.0, 0], [100, 0], [-40, 120]])


def plane(x, y):
    return 500 + x / 5 + y / 10


def heights(path):
    file = read_elevation(Path(path))
    return interpolated(file.grid, file.cells(HOME.degrees(PLACES)))


def band(**items):
    text = (f'<Item name="{k}" sample="0" role="{k}">{v}</Item>' for k, v in items.items())
    return {42112: f"<GDALMetadata>{''.join(text)}</GDALMetadata>"}


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (1, {"epsg": 4326, "cell": 1 / 3600, "point": True, "compression": "zlib"}),
        (1, {"epsg": 2056, "dtype": "f8", "tile": (32, 32)}),
        (1000, {"dtype": "i4", "tags": band(scale=0.001)}),
        (1, {"epsg": 3857, "byteorder": ">"}),
        (1, {"compression": "lzw", "predictor": 3, "tile": (64, 64)}),
        (1 / 0.3048, {"keys": {4099: 9002}}),
        (3937 / 1200, {"keys": {4096: 6360}}),
        (3937 / 1200, {"tags": band(unittype="US survey foot")}),
        (50, {"dtype": "i2", "tags": band(scale=0.02, unittype="metre")}),
    ],
    ids=[
        "degrees",
        "swiss",
        "int32",
        "mercator",
        "lzw",
        "feet",
        "navd88-feet",
        "gdal-feet",
        "scaled",
    ],
)
def test_each_kind_of_file_gives_the_same_heights(tmp_path, capfd, stored, options):
    if "predictor" in options:
        pytest.importorskip("imagecodecs", reason="it is needed to write the file")
    path = write_geotiff(tmp_path / "höhe 1.tif", lambda x, y: stored * plane(x, y), **options)
    np.testing.assert_allclose(heights(path), [500, 520, 504], atol=0.02)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("void", "tags"),
    [(0, {42113: "0"}), (-32768, {}), (-3.4e38, {42113: "-3.4028234663852886e+38"}), (np.nan, {})],
)
def test_a_void_is_no_height(tmp_path, caplog, void, tags):
    path = write_geotiff(
        tmp_path / "a.tif", lambda x, y: np.where(x > 50, void, plane(x, y)), tags=tags
    )
    np.testing.assert_allclose(heights(path), [500, np.nan, 504], atol=0.02)
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"dtype": "u1"}, "is a picture"),
        ({"keys": {3072: 32767}}, "has no EPSG code.*gdalwarp"),
        ({"keys": {3072: 2227}}, "laid out in feet"),
        ({"tags": band(unittype="fathom")}, "heights in 'fathom'"),
        ({"tags": band(scale=1000)}, "holds no height"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, options, words):
    with pytest.raises(UserError, match=words):
        heights(write_geotiff(tmp_path / "a.tif", lambda x, y: 200 + 0 * x, **options))


def test_a_missing_plain_or_too_large_file_is_refused(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="no such elevation file"):
        heights(tmp_path / "a.tif")
    tifffile.imwrite(tmp_path / "a.tif", np.ones((9, 9), "f4"))
    with pytest.raises(UserError, match="does not say where it lies"):
        heights(tmp_path / "a.tif")
    monkeypatch.setattr(limits, "PIXELS", 80)
    with pytest.raises(UserError, match="over the limit"):
        heights(tmp_path / "a.tif")


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return Path(write_geotiff(tmp_path_factory.mktemp("cut") / "a.tif", plane, compression="zlib"))


@given(st.floats(0, 0.999))
def test_a_file_that_is_cut_anywhere_is_refused(whole, share):
    cut, content = whole.with_name("cut.tif"), whole.read_bytes()
    cut.write_bytes(content[: int(share * len(content))])
    with pytest.raises(UserError, match=r"cut\.tif is (cut short|not a readable)"):
        read_elevation(cut)
