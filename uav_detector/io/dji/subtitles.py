"""The `.SRT` file that DJI's drones write beside a video. Each model has a form of its own."""

from __future__ import annotations

import bisect
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from uav_detector.core import limits
from uav_detector.core.clock import SECOND
from uav_detector.core.errors import UserError
from uav_detector.core.storage import read_text
from uav_detector.io.dji.values import Values, usable

_TIME = r"(\d{1,3}):(\d\d):(\d\d)[,.](\d{1,3})"
_TIMES = re.compile(rf"{_TIME}[ \t]{{0,9}}-->[ \t]{{0,9}}{_TIME}")
_NUMBER = r"[-+]?\d{1,9}(?:\.\d{1,20})?"
# `[rel_alt: 40.0`, `BAROMETER:40.0M`, `H 40.00m` and `Yaw:35.0`; but not a decimal comma's start.
_PAIR = re.compile(
    rf"(?<![\w.])([a-z_]{{1,12}}) ?[:=( ] {{0,3}}({_NUMBER})(?![\d.]|,\d) ?(ft\b)?", re.ASCII
)
# `GPS (8.2, 47.4, 18)`, and `G.PRY (-24.4°, 0.0°, 110.4°)` with its degree signs in any encoding.
_TRIPLE = re.compile(
    rf"\b(gps|rtk|[fg]\.pry) ?\( ?({_NUMBER})[^\d,()]{{0,3}}, ?({_NUMBER})[^\d,()]{{0,3}}"
    rf"(?:, ?({_NUMBER})([^\d,()]{{0,3}}))?\)"
)
_GROUP = re.compile(r"\[(drone|gimbal) ?: ?([^\[\]]{0,80})\]")  # `[Drone: Yaw:1.0, Pitch:2.0]`
# The keys for each value, best first.
_KEYS = {
    "latitude": ("latitude",),
    "longitude": ("longitude", "longtitude"),
    "height": ("rel_alt", "barometer", "hb", "h"),
    "altitude": ("abs_alt", "altitude"),
    "yaw": ("gb_yaw", "gimbal_yaw"),
    "heading": ("drone_yaw",),
    "pitch": ("gb_pitch", "gimbal_pitch"),
    "roll": ("gb_roll", "gimbal_roll"),
    "focal_length": ("focal_len",),
    "zoom": ("dzoom", "dzoom_ratio"),
}
_FOOT = 0.3048
_LONGEST_ENTRY = 8000  # characters; the wordiest model writes 2000
_SLACK = SECOND // 10  # by which the entries' times may miss the frames'
_ANGLES = ("longitude", "yaw", "heading", "roll")


class Entry(NamedTuple):
    """One subtitle, with its times in nanoseconds."""

    start: int
    end: int
    values: Values


class Subtitles:
    """A flight's values at any time into its video."""

    def __init__(self, entries: Iterable[tuple[int, int, str]]) -> None:
        parsed = (Entry(start, end, parse_entry(text)) for start, end, text in entries)
        self.entries = sorted(parsed, key=lambda entry: entry.start)
        self._starts = [entry.start for entry in self.entries]

    def at(self, stamp: int) -> Values | None:
        """Interpolate, as some models write only an entry a second. None where there is none."""
        index = max(bisect.bisect_right(self._starts, stamp) - 1, 0)
        entry, *later = self.entries[index : index + 2] or [Entry(0, -SECOND, {})]
        if not entry.start - _SLACK <= stamp < entry.end + _SLACK / 2:
            return None
        if stamp <= entry.start or not later or later[0].start > entry.end + _SLACK:
            return entry.values
        share, values = (stamp - entry.start) / (later[0].start - entry.start), dict(entry.values)
        steps = {name: later[0].values.get(name, value) - value for name, value in values.items()}
        steps.update({name: (steps[name] + 180) % 360 - 180 for name in _ANGLES if name in steps})
        # Looking straight down, a gimbal swaps half a turn of yaw for one of roll.
        if abs(steps.get("roll", 0)) > 90:
            steps.update(yaw=0, roll=0)
        return {name: value + share * steps[name] for name, value in values.items()}


def beside(video: Path) -> Path | None:
    """Return the subtitle file that has a video's name, in whichever case."""
    name = f"{video.stem}.srt".casefold()
    found = (path for path in video.parent.iterdir() if path.name.casefold() == name)
    return min(found, key=lambda path: (path.stem != video.stem, path), default=None)


def read_subtitles(path: Path) -> Subtitles:
    """Read a file. An entry that is cut short or garbled gives fewer values."""
    subtitles = Subtitles(split_entries(read_text(path, limits.SUBTITLE_BYTES)))
    if not subtitles.entries:
        raise UserError(f"{path} has no line such as `00:00:00,000 --> 00:00:00,033`; restore it")
    return subtitles


def split_entries(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield each entry's start, end and text. Blank lines end none: some models put them within."""
    times = _TIMES.search(text)
    while times:
        following = _TIMES.search(text, times.end())
        end = min(following.start() if following else len(text), times.end() + _LONGEST_ENTRY)
        body = text[times.end() : end]
        # A file that power loss cut may end within a number.
        body = body if following else body.rstrip("0123456789.")
        yield _nanoseconds(*times.groups()[:4]), _nanoseconds(*times.groups()[4:]), body
        times = following


def _nanoseconds(hours: str, minutes: str, seconds: str, fraction: str) -> int:
    whole = 3600 * int(hours) + 60 * int(minutes) + int(seconds)
    return whole * SECOND + int(fraction.ljust(9, "0"))


def parse_entry(text: str) -> Values:
    """Return the values in one entry's text."""
    text = " ".join(text[:_LONGEST_ENTRY].lower().split())
    text = _GROUP.sub(lambda group: re.sub(r"\b(?=[a-z])", f"{group[1]}_", group[2]), text)
    # The last is taken: a camera's debugging values, among them an `H`, come before the flight's.
    pairs = {key: (number, unit) for key, number, unit in _PAIR.findall(text)}
    values = {}
    for name, keys in _KEYS.items():
        if written := next((pairs[key] for key in keys if key in pairs), None):
            values[name] = float(written[0]) * (_FOOT if written[1] else 1)
    # Older models write whole tenths of a millimetre, and ten-thousandths of the zoom.
    if values.get("focal_length", 0) >= 100 and "." not in pairs["focal_len"][0]:
        values["focal_length"] /= 10
    if values.get("zoom", 0) > 1000:
        values["zoom"] /= 10_000
    # Some Mavic 2s write radians. As degrees, these would all be in the open Atlantic.
    place = {name: values.get(name, math.inf) for name in ("latitude", "longitude")}
    if (
        "longtitude" in pairs
        and max(abs(2 * place["latitude"]), abs(place["longitude"])) <= math.pi
    ):
        values.update({name: math.degrees(value) for name, value in place.items()})
    for key, *numbers, unit in _TRIPLE.findall(text):
        first, second, third = (float(number or "nan") for number in numbers)
        if key == "g.pry":
            values.update(pitch=first, roll=second, yaw=third)
        elif key == "f.pry":
            values["heading"] = third
        # The Matrice 300 gives the latitude first, and metres in place of a count of satellites.
        elif abs(second) > 90 or (unit == "m" and abs(first) <= 90):
            values.update(latitude=first, longitude=second)
        else:
            values.update(latitude=second, longitude=first)
    return usable(values)
