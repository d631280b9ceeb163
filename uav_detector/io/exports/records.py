"""The lines of `detections.jsonl`, and the features of `alerts.geojson`."""

from __future__ import annotations

import json
import math
from typing import Any

from uav_detector.alerting.alert import Alert
from uav_detector.core.detections import Detections
from uav_detector.core.frame import Frame
from uav_detector.core.labels import class_of, subclass_of
from uav_detector.geolocation.camera_pose import CameraPose


def record_line(frame: Frame, detections: Detections, camera_pose: CameraPose | None = None) -> str:
    """Return one frame's line, without its newline."""
    columns = (
        detections.boxes,
        detections.scores,
        detections.labels,
        detections.nearest,
        detections.novelty,
        detections.tracks,
        detections.alerts,
        detections.positions,
    )
    objects = [
        {
            "box": [round(value, 3) for value in box],
            "score": round(score, 5),
            "label": label,
            "class": class_of(label),
            "nearest": subclass_of(nearest) or nearest,
            "novelty": round(novelty, 5),
            "track": track or None,
            "alert": alert,
            **({} if math.isnan(at[0]) else _place(at, camera_pose)),
        }
        for box, score, label, nearest, novelty, track, alert, at in zip(
            *(column.tolist() for column in columns)
        )
    ]
    width, height = detections.frame.size_wh
    return json.dumps(
        {
            "frame": frame.name,
            "stamp": None if frame.stamp is None else frame.stamp / 1e9,
            "width": width,
            "height": height,
            "detections": objects,
        }
    )


def _place(position: list[float], camera_pose: CameraPose | None) -> dict[str, Any]:
    degrees = (camera_pose and camera_pose.latitude_longitude(position)) or ()
    on_globe = {name: round(value, 8) for name, value in zip(("latitude", "longitude"), degrees)}
    return {"position": [round(value, 2) for value in position], **on_globe}


def alert_feature(frame: str | int | None, alert: Alert, **pictures: object) -> dict[str, Any]:
    """Return a GeoJSON feature at its latest place. Without a latitude, the geometry is null."""
    point = {
        "type": "Point",
        "coordinates": [round(v, 8) for v in alert.latitude_longitude or ()][::-1],
    }
    return {
        "type": "Feature",
        "id": alert.track,
        "geometry": point if alert.latitude_longitude else None,
        "properties": {
            "track": alert.track,
            "label": alert.label,
            "score": round(alert.score, 3),
            "frame": frame,
            "stamp": alert.stamp / 1e9,
            "box": [round(value, 1) for value in alert.box],
            "position": alert.last_position and [round(v, 2) for v in alert.last_position],
            "position_stamp": alert.last_stamp / 1e9 if alert.covariance else None,
            "error_m": alert.error_m and round(alert.error_m, 2),
            **pictures,
        },
    }
