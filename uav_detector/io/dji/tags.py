"""A photograph's EXIF tags, and the `drone-dji` ones in its XMP."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from uav_detector.core import limits
from uav_detector.core.errors import UserError
from uav_detector.io.dji.values import Values, usable
from uav_detector.io.media.pictures import ORIENTATION, TURNS, exif_of, opened

# Not an XML parser: cameras write packets that are not well formed, and entities can be a bomb.
_PREFIX = re.compile(rb"""xmlns:([\w.-]{1,40})\s{0,9}=\s{0,9}["']http://www\.dji\.com/drone-dji/""")
# The camera writes attributes, and editors such as ExifTool rewrite them as elements.
_VALUE = rb""":(\w{1,40})(?:\s{0,9}=\s{0,9}["']|>)([^"'<>]{0,400})["'<]"""
_XMP_NAMES = {
    "gpslatitude": "latitude",
    "gpslongitude": "longitude",
    "gpslongtitude": "longitude",
    "relativealtitude": "height",
    "absolutealtitude": "altitude",
    "flightyawdegree": "heading",
    "gimbalyawdegree": "yaw",
    "gimbalpitchdegree": "pitch",
    "gimbalrolldegree": "roll",
}
_EXIF, _GPS, _XMP_IN_TIFF, _FOCAL_LENGTH_35, _DIGITAL_ZOOM = 0x8769, 0x8825, 700, 0xA405, 0xA404
_LATITUDE, _LONGITUDE, _ALTITUDE = 2, 4, 6  # GPS tags; the one before each gives its sign


class Tags(NamedTuple):
    """What a photograph says of its camera."""

    values: Values
    distortion: tuple[float, ...] = ()


def read_tags(path: Path) -> Tags:
    """Return the tags of the picture as it is shown. Most pictures have none."""
    with opened(path) as picture:
        exif = exif_of(picture)
        packet = picture.info.get("xmp") or exif.get(_XMP_IN_TIFF) or b""
        stated = _from_exif(exif.get_ifd(_EXIF), exif.get_ifd(_GPS))
        mirrored, turns = TURNS.get(exif.get(ORIENTATION, 1), (False, 0))
        packet = packet.encode() if isinstance(packet, str) else bytes(packet)
    xmp, distortion = parse_xmp(packet, path)
    values = {**usable(stated), **xmp}
    if values and mirrored:
        raise UserError(f"{path} is mirrored; give the picture as it was taken")
    if values and turns:
        values["roll"] = values.get("roll", 0) + 90 * turns
    return Tags(values, () if turns else distortion)


def parse_xmp(packet: bytes, path: Path) -> Tags:
    """Return what an XMP packet says. A tag that is no usable number is left out."""
    if len(packet) > limits.XMP_BYTES:
        raise UserError(f"{path} has over {limits.XMP_BYTES // 10**6} MB of XMP; give the original")
    declared = _PREFIX.search(packet)
    found = re.findall(
        rb"(?<![/\w])" + re.escape(declared[1] if declared else b"drone-dji") + _VALUE, packet
    )
    tags = {name.decode().lower(): text.decode(errors="replace") for name, text in found}
    values = {_XMP_NAMES[name]: _number(text) for name, text in tags.items() if name in _XMP_NAMES}
    # In pixels of the picture as taken, whose middle the centre is.
    centre = max(_number(tags.get(f"calibratedopticalcenter{axis}")) for axis in "xy")
    if centre > 0:
        values["calibrated"] = _number(tags.get("calibratedfocallength")) / (2 * centre)
    # `DATE;fx,fy,cx,cy,k1,k2,p1,p2,k3`. The flag is set where the camera has undistorted it.
    terms = tuple(map(_number, tags.get("dewarpdata", "").partition(";")[2].split(",")[4:]))
    is_raw = tags.get("dewarpflag", "").strip() == "0" and len(terms) == 5
    return Tags(usable(values), terms if is_raw and all(abs(t) < 10 for t in terms) else ())


def _from_exif(exif: dict[int, Any], gps: dict[int, Any]) -> Values:
    values = {
        "focal_length": _number(exif.get(_FOCAL_LENGTH_35)),
        "zoom": _number(exif.get(_DIGITAL_ZOOM)),
        "altitude": _number(gps.get(_ALTITUDE))
        * (-1 if gps.get(_ALTITUDE - 1) in (1, b"\1") else 1),
    }
    for name, tag, sides in (("latitude", _LATITUDE, "SN"), ("longitude", _LONGITUDE, "WE")):
        with suppress(TypeError, KeyError, ValueError):  # without its side, it could be either
            sign = 2 * [*sides].index(str(gps[tag - 1]).strip("\0 ").upper()) - 1
            values[name] = sign * sum(_number(part) / 60**n for n, part in enumerate(gps[tag][:3]))
    return values


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, ZeroDivisionError):
        return math.nan
