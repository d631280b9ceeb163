"""An alert's messages. Its close-up and its fix name its track in `header.frame_id`."""

from __future__ import annotations

from typing import Any

import numpy as np

from uav_detector.alerting.alert import Alert
from uav_detector.messages.common import Types, fix, header
from uav_detector.messages.detection_array import Labelled, to_detection_array
from uav_detector.messages.images import jpeg_message


def to_alert(types: Types, frame_id: str, alert: Alert) -> Any:
    """Return a `Detection2DArray` of one object, under the stamp of the frame that raised it."""
    one = Labelled(
        np.array([alert.box]),
        np.array([alert.label]),
        np.array([alert.score]),
        np.array([alert.track]),
        np.array([alert.position or [np.nan] * 3]),
        np.reshape(alert.covariance or [np.nan] * 4, (1, 2, 2)),
    )
    return to_detection_array(types, header(types, alert.stamp, frame_id), one)


def to_alert_image(types: Types, alert: Alert, jpeg: bytes) -> Any:
    """Return the close-up."""
    return jpeg_message(types, header(types, alert.stamp, str(alert.track)), jpeg)


def to_alert_fix(types: Types, alert: Alert) -> Any:
    """Return its latest place and when that was, without an altitude; None without a latitude."""
    if not (alert.latitude_longitude and alert.covariance):
        return None
    covariance = np.zeros((3, 3))
    covariance[:2, :2] = np.reshape(alert.covariance, (2, 2))
    stamped = header(types, alert.last_stamp or alert.stamp, str(alert.track))
    return fix(types, stamped, (*alert.latitude_longitude, np.nan), (0, 0), covariance)
