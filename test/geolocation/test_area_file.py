import json
import zipfile

import numpy as np
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.maps import HOME, rectangle, write_zone

from uav_detector.core import limits
from uav_detector.core.errors import UserError
from uav_detector.geolocation.area_file import Area

FIELD, POND, YARD = rectangle(0, 0, 100, 100), rectangle(40, 40, 60, 60), rectangle(200, 0, 300, 50)
PLACES = {(10, 10): True, (50, 50): False, (250, 25): True, (150, 25): False, (10, -10): False}


def feature(kind, coordinates):
    geometry = kind and {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": {"title": "Säntis"}, "geometry": geometry}


def collection(*features, **members):
    return json.dumps(
        {"type": "FeatureCollection", **members, "features": features}, ensure_ascii=False
    )


def kml(corner="{},{},0", between=" ", encoding="UTF-8", space="http://www.opengis.net/kml/2.2"):
    def boundary(side, ring):
        text = f"<coordinates>\n\t{between.join(corner.format(*c) for c in ring)}\n</coordinates>"
        return f"<{side}BoundaryIs><LinearRing>{text}</LinearRing></{side}BoundaryIs>"

    return (
        f'<?xml version="1.0" encoding="{encoding}"?>\n<kml xmlns="{space}"><Folder><Placemark>'
        f"<name>Säntis</name><MultiGeometry><Point><coordinates>8,47</coordinates></Point><Polygon>"
        f"{boundary('outer', FIELD)}{boundary('inner', POND)}</Polygon></MultiGeometry></Placemark>"
        f"<Placemark><Polygon>{boundary('outer', YARD[:-1])}</Polygon></Placemark></Folder></kml>"
    )


def swiss(ring):
    project = pyproj.Transformer.from_crs(4326, 2056, always_xy=True).transform
    return [project(*corner) for corner in ring]


CLEAN = collection(feature("Polygon", [FIELD, POND]), feature("Polygon", [YARD]))
SAVED = {
    "clean": CLEAN.encode(),
    "notepad": CLEAN.replace(", ", ",\r\n").encode("utf-8-sig"),
    "powershell": CLEAN.encode("utf-16"),
    "ansi": CLEAN.encode("cp1252"),
    "qgis": collection(
        feature("MultiPolygon", [[swiss(FIELD), swiss(POND)], [swiss(YARD)]]),
        crs={"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::2056"}},
    ).encode(),
    "caltopo": collection(
        feature(None, None),
        feature("Point", [8, 47, 0, 0]),
        feature("Polygon", [FIELD[::-1], POND]),
        feature("Polygon", [[[*corner, 0, 1700000000000] for corner in YARD[:-1]] + YARD[-1:]]),
    ).encode(),
    "kml": kml().encode(),
    "kml-spaced": b"\n " + kml("{}, {}", "\r\n", space="http://earth.google.com/kml/2.1").encode(),
    "kml-utf16": kml().encode("utf-16"),
    "kml-latin": kml(encoding="ISO-8859-1").encode("latin-1"),
}


def holds(path, places=PLACES):
    return Area(path).holds(HOME.degrees(np.array(list(places), float))).tolist()


@pytest.mark.parametrize("name", SAVED)
def test_a_file_gives_the_same_area_however_it_was_saved(tmp_path, caplog, name):
    (tmp_path / "zones").write_bytes(SAVED[name])
    assert (holds(tmp_path / "zones"), caplog.text) == (list(PLACES.values()), "")


def test_a_kmz_is_read_unless_it_unpacks_to_too_much(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.kmz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("doc.kml", kml())
        archive.writestr("__MACOSX/._doc.kml", b"\0\5")
    assert holds(tmp_path / "a.kmz") == list(PLACES.values())
    monkeypatch.setattr(limits, "TEXT_BYTES", 500)
    with pytest.raises(UserError, match="unpacks to over"):
        Area(tmp_path / "a.kmz")


def test_an_outline_may_cross_itself_and_a_line_is_said_to_be_left_out(tmp_path, caplog):
    bow = feature("Polygon", [[FIELD[i] for i in (0, 2, 1, 3, 0)]])
    (tmp_path / "a").write_text(collection(bow, feature("LineString", YARD)), "utf-8")
    assert holds(tmp_path / "a", [(9, 50), (91, 50), (50, 9), (250, 25)]) == [
        True,
        True,
        False,
        False,
    ]
    assert "1 line(s), which are left out" in caplog.text


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("area") / "zone"


@given(
    st.floats(-180, 180) | st.floats(179, 180),
    st.floats(-80, 80),
    st.floats(-1, 2),
    st.floats(-1, 2),
)
def test_a_degree_square_holds_its_places_anywhere_on_the_globe(path, west, south, x, y):
    def wrapped(east):
        return (west + east + 180) % 360 - 180

    write_zone(path, [[wrapped(u), south + v] for u, v in ((1, 0), (1, 1), (0, 1), (0, 0))])
    [held], inset = Area(path).holds(np.array([[south + y, wrapped(x)]])), min(x, y, 1 - x, 1 - y)
    assert abs(inset) < 1e-9 or held == (inset > 0)


@given(st.sampled_from([CLEAN, kml()]), st.floats(0, 0.999))
def test_a_file_that_is_cut_anywhere_is_refused(path, text, share):
    path.write_text(text[: 1 + int(share * (len(text) - 1))], "utf-8")
    with pytest.raises(UserError, match=r"^[^\n]*is not valid GeoJSON, KML or KMZ[^\n]*$"):
        Area(path)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (collection(feature("LineString", FIELD)), "has no polygon"),
        (collection(feature("Polygon", [swiss(FIELD)])), "not a longitude and then a latitude"),
        (collection(feature("Polygon", [FIELD[:2]])), "fewer than three corners"),
        (collection(feature("Polygon", [FIELD[:2] * 2])), "encloses nothing"),
        (kml().replace("47.0", "47,0").replace("8.0", "8,0"), "a corner is not longitude,latitude"),
        ('<!DOCTYPE kml [<!ENTITY a "b">]><kml>&a;</kml>', "EntitiesForbidden"),
        ('{"features": []}', "'type' is missing"),
        (CLEAN.replace("Polygon", "polygon", 1), "'polygon' is no type"),
    ],
    ids=["line", "metres", "short", "flat", "decimal-commas", "entities", "other-json", "case"],
)
def test_what_is_no_area_is_refused_with_its_cause(path, text, words):
    path.write_text(text, "utf-8")
    with pytest.raises(UserError, match=words):
        Area(path)
