"""A reviewer's marks, as the page saves them."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from uav_detector.core.errors import UserError
from uav_detector.core.storage import read_text
from uav_detector.report.flight import Entry

_REVIEWS = ("confirmed", "false", "")  # the last takes a mark back


class Mark(NamedTuple):
    """Of two for one alert, the later holds."""

    at: str  # in ISO 8601 and UTC
    review: str


def identity(alerts: Sequence[Entry]) -> str:
    """Return what tells these alerts from another run's, which may have the same numbers."""
    raised = [(alert.number, alert.frame, alert.stamp, alert.box) for alert in alerts]
    return hashlib.sha256(json.dumps(raised).encode()).hexdigest()[:16]


def read_reviews(files: Iterable[Path], alerts: Sequence[Entry]) -> dict[int, Mark]:
    """Return the marks in some saved reviews, by the alert's number."""
    marks: dict[int, Mark] = {}
    for file in files:
        for number, mark in parse_review(read_text(file), identity(alerts), file).items():
            marks[number] = max(mark, marks.get(number, mark))
    return marks


def parse_review(text: str, report: str, file: object) -> dict[int, Mark]:
    """Return the marks in one review, if it is of this report."""
    try:
        saved = json.loads(text)
        own, given = saved["report"], saved["marks"].items()
        marks = {int(number): Mark(str(mark["at"]), mark["review"]) for number, mark in given}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(f"{file} is no review; give the file that `Save review` wrote") from error
    if own != report:
        raise UserError(f"{file} is the review of other alerts; give the source that it was of")
    for number, mark in marks.items():
        if mark.review not in _REVIEWS:
            raise UserError(
                f"{file} calls alert {number} {mark.review!r}; write confirmed or false"
            )
    return marks
