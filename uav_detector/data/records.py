"""The lines of `detections.jsonl`."""

from __future__ import annotations

import json

from uav_detector.data.sources import Frame
from uav_detector.perception.detections import Detections
from uav_detector.perception.labels import class_of, subclass_of


def record_line(frame: Frame, detections: Detections) -> str:
    """Return one frame's line, without its newline."""
    columns = (
        detections.boxes,
        detections.scores,
        detections.labels,
        detections.nearest,
        detections.novelty,
    )
    objects = [
        {
            "box": [round(value, 3) for value in box],
            "score": round(score, 5),
            "label": label,
            "class": class_of(label),
            "nearest": subclass_of(nearest) or nearest,
            "novelty": round(novelty, 5),
            "track": None,
            "alert": False,
        }
        for box, score, label, nearest, novelty in zip(*(column.tolist() for column in columns))
    ]
    width, height = detections.frame.size_wh
    return json.dumps(
        {
            "frame": frame.name,
            "stamp": frame.stamp,
            "width": width,
            "height": height,
            "detections": objects,
        }
    )
