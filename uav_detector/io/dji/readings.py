"""Giving the frames of a video, or photographs, their telemetry or the reason for having none."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from uav_detector.core.errors import BadFrameError, UserError
from uav_detector.core.frame import Frame
from uav_detector.geolocation.telemetry import Telemetry
from uav_detector.io.dji.subtitles import Subtitles, beside, read_subtitles
from uav_detector.io.dji.tags import read_tags
from uav_detector.io.dji.values import Values, telemetry
from uav_detector.io.media.libraries import REMEDY, installed
from uav_detector.messages.navigation import TELEMETRY

_HEADERS = 2**18  # bytes at the start of a JPEG, among which its XMP is


def with_subtitles(frames: Iterable[Frame], video: Path, given: Values) -> Iterator[Frame]:
    """Yield a video's frames, with what the subtitles beside it or within it say."""
    found: Subtitles | str | None
    try:
        origin, found = _subtitles(video)
    except UserError as error:  # the frames are worth searching without their positions
        origin, found = "", str(error)
    if found is None and (given or video.name.upper().startswith("DJI_")):
        found = f"there is no {video.stem}.SRT beside the video; turn on DJI's video subtitles"
    for frame in frames:
        if not isinstance(found, Subtitles):
            yield _with(frame, found)
        elif (values := found.at(frame.stamp or 0)) is None:
            yield _with(frame, f"{origin} has no entry for the frame's time")
        else:
            yield _with(frame, telemetry(values, given, origin))


def _subtitles(video: Path) -> tuple[str, Subtitles | None]:
    if file := beside(video):
        return file.name, read_subtitles(file)
    if not installed("av"):
        return "", None
    from uav_detector.io.media.container import embedded_subtitles

    within = Subtitles(embedded_subtitles(video))
    return "the video's subtitles", within if any(e.values for e in within.entries) else None


def with_tags(frame: Frame, picture: Path, given: Values) -> Frame:
    """Return a still with what its tags say."""
    try:
        if not installed("pillow"):
            with picture.open("rb") as file:
                is_dji = b"drone-dji" in file.read(_HEADERS)
            return _with(frame, f"to read DJI's tags, {REMEDY}" if is_dji else None)
        values, distortion = read_tags(picture)
    except (BadFrameError, OSError):  # a format without tags, or a frame that will be skipped
        return frame
    except UserError as error:
        return _with(frame, str(error))
    if not (given or {"latitude", "height", "pitch"} & set(values)):
        return frame
    return _with(frame, telemetry(values, given, "the picture's EXIF and XMP", distortion))


def _with(frame: Frame, reading: Telemetry | str | None) -> Frame:
    return frame._replace(readings=((TELEMETRY, reading),)) if reading else frame
