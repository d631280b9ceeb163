"""The alerts that the nodes published in a recorded flight."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from uav_detector.alerting.alert import Alert
from uav_detector.core.errors import BadFrameError
from uav_detector.core.labels import class_of
from uav_detector.messages import topics
from uav_detector.messages.common import stamp_of
from uav_detector.messages.detection_array import DETECTION_ARRAY, from_detection_array
from uav_detector.messages.images import COMPRESSED_IMAGE
from uav_detector.messages.navigation import INPUTS
from uav_detector.messages.notes import NOTE, from_note

if TYPE_CHECKING:
    from uav_detector.io.bags.reader import Bag

_TYPES = {
    topics.ALERTS: DETECTION_ARRAY,
    topics.ALERT_IMAGE: COMPRESSED_IMAGE,
    topics.ALERT_FIX: INPUTS["fix"],
    topics.STATES: NOTE,
}


def recorded_alerts(bag: Bag) -> tuple[list[Alert], dict[int, bytes]]:
    """Return each alert once, with its latest place and state; and the close-ups by number."""
    names = {bag.named(name, kind) or "": name for name, kind in _TYPES.items()}
    alerts: dict[str, Alert] = {}
    latest: dict[tuple[str, str], Any] = {}  # by topic and track
    for record in bag.records(names):
        try:
            name, message = names[record.topic], record.decode()
            if name == topics.ALERTS:
                for track, alert in _raised(message).items():
                    alerts.setdefault(track, alert)  # a restart publishes an alert again
            elif name == topics.STATES:
                note = from_note(message)
                latest[name, str(note.get("track"))] = note
            else:
                latest[name, message.header.frame_id] = message
        except BadFrameError:
            bag.report(f"a message on {record.topic} is damaged, and is left out")
    close_ups = {}
    for track, alert in alerts.items():
        if fix := latest.get((topics.ALERT_FIX, track)):
            _place(alert, fix)
        if picture := latest.get((topics.ALERT_IMAGE, track)):
            close_ups[alert.track] = bytes(picture.data)
        answer = latest.get((topics.STATES, track), {})
        alert.acknowledged = answer.get("state") == "acknowledged"
        alert.false = answer.get("state") == "false"
        alert.name = str(answer.get("name") or "")
    return list(alerts.values()), close_ups


def _raised(message: Any) -> dict[str, Alert]:
    found = from_detection_array(message)
    columns = (np.asarray(found.ids), found.labels, found.scores, found.boxes)
    return {
        track: Alert(int(track), label, class_of(label), score, stamp_of(message), box, [])
        for track, label, score, box in zip(*(column.tolist() for column in columns))
        if track.isdecimal() and np.isfinite([score, *box]).all()
    }


def _place(alert: Alert, fix: Any) -> None:
    covariance = np.reshape(fix.position_covariance, (3, 3))[:2, :2]
    if abs(fix.latitude) <= 90 and abs(fix.longitude) <= 180 and 0 <= covariance.trace() < np.inf:
        alert.latitude_longitude = [fix.latitude, fix.longitude]
        alert.covariance, alert.last_stamp = covariance.ravel().tolist(), stamp_of(fix)
