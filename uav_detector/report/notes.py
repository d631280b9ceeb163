"""What a reader must know before trusting the map."""

from __future__ import annotations

from collections.abc import Iterator

from uav_detector.core.settings import listed
from uav_detector.detection.settings import DetectorSettings
from uav_detector.io.exports.survey import Summary
from uav_detector.report.area import Coverage
from uav_detector.report.flight import Flight

_LITTLE = 0.1  # of the ground in view
_MEASURED_AT = DetectorSettings.min_score


def notes(flight: Flight, coverage: Coverage | None, assumed: bool) -> Iterator[str]:
    """Yield them in sentences. `assumed` is whether the person's size in pixels is a guess."""
    yield from flight.notes
    if summary := flight.summary:
        yield from (f"Left out: {loss}." for loss in summary.losses)
        if summary.unplaced == 1 and summary.frames:
            yield (
                "No frame has a camera pose with a satellite fix, "
                "so there is no path and no searched area."
            )
        elif summary.unplaced and coverage:
            yield (
                f"{max(summary.unplaced, 0.01):.0%} of the frames have no camera pose or no "
                "satellite fix. Their ground is not counted as searched."
            )
        if coverage:
            yield from _of_the_search(summary, coverage, assumed)
    lacking: dict[str, list[object]] = {
        "no latitude and longitude, and are not on the map or in the KML and the GPX": [
            alert.place for alert in flight.alerts
        ],
        "no close-up": [flight.close_ups.get(alert.number) for alert in flight.alerts],
        "no picture of their frame": [flight.overviews.get(a.number) for a in flight.alerts],
    }
    for what, held in lacking.items():
        if count := held.count(None):
            yield f"{count} of the {len(held)} alerts have {what}."


def _of_the_search(summary: Summary, coverage: Coverage, assumed: bool) -> Iterator[str]:
    parameters = summary.parameters
    wanted, allowed = (listed(str(parameters.get(k, ""))) for k in ("alert_on", "alert_classes"))
    if parameters.get("tracking") is False and summary.seconds is not None:
        yield "Tracking was off, so nothing in the searched area could raise an alert."
    elif "person" not in wanted or "person" not in (allowed or wanted):
        yield (
            "This was not set up as a search, so a person in the searched area may have raised "
            "no alert. For a search, set alert_on to person."
        )
    if any(parameters.get(name) for name in ("include_zones", "exclude_zones")):
        yield "Zones limited where alerts were raised. The searched area takes no account of them."
    if isinstance(score := parameters.get("min_score"), float) and score > _MEASURED_AT:
        yield "min_score was raised, so people had to be larger than the searched area allows for."
    if not summary.model:
        return
    if assumed:
        yield (
            "The size from which this model finds a person has not been measured, so the largest "
            "measured one is taken. Give its own as --person-pixels."
        )
    if coverage.searched.area < _LITTLE * coverage.seen.area:
        yield (
            "In nearly all of the ground in view, a person would have been too small, or in view "
            "too briefly. Fly lower, zoom in or use tiles; `uav-detector doctor` gives the height."
        )
