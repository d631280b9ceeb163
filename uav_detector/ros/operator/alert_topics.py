"""The sink that publishes alerts."""

from __future__ import annotations

from uav_detector.alerting.alert import Alert
from uav_detector.alerting.store import REMEMBERED
from uav_detector.messages import topics
from uav_detector.messages.alerts import to_alert, to_alert_fix, to_alert_image
from uav_detector.messages.detection_array import DETECTION_ARRAY
from uav_detector.messages.images import COMPRESSED_IMAGE
from uav_detector.messages.navigation import INPUTS
from uav_detector.messages.notes import NOTE, to_note
from uav_detector.messages.operator import SHOWN
from uav_detector.ros.stage_node import StageNode, kept
from uav_detector.ros.types import TYPES


class AlertTopics:
    """`alerts`, `alert_states`, `alert_fix` and `alert_image`."""

    def __init__(self, node: StageNode) -> None:
        self._alerts = node.publisher(DETECTION_ARRAY, topics.ALERTS, kept(REMEMBERED))
        self._states = node.publisher(NOTE, topics.STATES, kept(REMEMBERED))
        self._fixes = node.publisher(INPUTS["fix"], topics.ALERT_FIX, kept(REMEMBERED))
        self._images = node.publisher(COMPRESSED_IMAGE, topics.ALERT_IMAGE, kept(5 * SHOWN))

    def send(self, alert: Alert, new: bool) -> None:
        """See `AlertSink.send`. An alert is published once, and its fix whenever that is news."""
        if new:
            self._alerts.publish(to_alert(TYPES, alert.frame_id, alert))
        else:
            state = {"track": alert.track, "state": alert.state, "name": alert.name}
            self._states.publish(to_note(TYPES, state))
        if (new or alert.sent_position == alert.last_position) and (
            fix := to_alert_fix(TYPES, alert)
        ):
            self._fixes.publish(fix)

    def send_close_up(self, alert: Alert, jpeg: bytes) -> None:
        """Publish an alert's picture, which comes a little after it."""
        self._images.publish(to_alert_image(TYPES, alert, jpeg))
