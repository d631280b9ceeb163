"""Boxes and labels as `vision_msgs/Detection2DArray`."""

from __future__ import annotations

import struct
from typing import Any, NamedTuple

import numpy as np

from uav_detector.core import boxes
from uav_detector.core.detections import Detections
from uav_detector.messages.common import Types, pose

DETECTION_ARRAY = "vision_msgs/msg/Detection2DArray"
_LITTLE_ENDIAN_CDR = b"\0\1\0\0"
# Between a detection's label and its id lie only doubles.
_FLOATS, _SCORE, _POSITION, _ORIENTATION_W = 49, 0, slice(1, 4), 7
_COVARIANCE, _OF_X_AND_Y, _CENTRE, _SIZE = (
    slice(8, 44),
    [8, 9, 14, 15],
    slice(44, 46),
    slice(47, 49),
)


class Labelled(NamedTuple):
    """What the message holds, as parallel arrays."""

    boxes: np.ndarray
    labels: np.ndarray
    scores: np.ndarray
    ids: np.ndarray | None = None
    positions: np.ndarray | None = None  # (N, 3); NaN for none, which is written as zeros
    covariances: np.ndarray | None = None  # (N, 2, 2) of x and y

    @classmethod
    def of(cls, found: Detections) -> Labelled:
        """Return what is published of the third stage's result."""
        ids = np.where(found.tracks > 0, found.tracks.astype(str), "")
        return cls(found.boxes, found.labels, found.scores, ids, found.positions, found.covariances)


def _columns(objects: Labelled) -> tuple[list[str], np.ndarray, list[str]]:
    """Return the labels, the floats and the ids of each `Detection2D`, in its fields' order."""
    count, xywh = len(objects.boxes), objects.boxes.astype(np.float64)
    floats = np.zeros((count, _FLOATS), "<f8")
    floats[:, _SCORE], floats[:, _ORIENTATION_W] = objects.scores, 1
    floats[:, _CENTRE], floats[:, _SIZE] = boxes.centres(xywh), xywh[:, 2:]
    if objects.positions is not None:
        rows = np.flatnonzero(~np.isnan(objects.positions[:, 0]))
        floats[rows, _POSITION] = objects.positions[rows]
        if objects.covariances is not None:
            floats[rows[:, None], _OF_X_AND_Y] = objects.covariances[rows].reshape(-1, 4)
    ids = [""] * count if objects.ids is None else objects.ids.astype(str).tolist()
    return objects.labels.tolist(), floats, ids


def to_detection_array(types: Types, header: Any, objects: Labelled) -> Any:
    """Fill the message: each object's label, score and position go in `results[0]`."""
    point, centre, box, hypothesis, result, detection = (
        types[f"vision_msgs/msg/{name}"]
        for name in (
            "Point2D", "Pose2D", "BoundingBox2D",
            "ObjectHypothesis", "ObjectHypothesisWithPose", "Detection2D",
        )
    )  # fmt: skip
    located, detections = types["geometry_msgs/msg/PoseWithCovariance"], []
    nowhere = pose(types)
    for label, floats, name in zip(*_columns(objects)):
        (x, y), (w, h) = floats[_CENTRE].tolist(), floats[_SIZE].tolist()
        place = pose(types, xyz) if any(xyz := floats[_POSITION].tolist()) else nowhere
        where = located(pose=place, covariance=floats[_COVARIANCE])
        best = hypothesis(class_id=label, score=float(floats[_SCORE]))
        bbox = box(center=centre(position=point(x=x, y=y), theta=0.0), size_x=w, size_y=h)
        results = [result(hypothesis=best, pose=where)]
        detections.append(detection(header=header, results=results, bbox=bbox, id=name))
    return types[DETECTION_ARRAY](header=header, detections=detections)


def serialised_detection_array(header: Any, objects: Labelled) -> bytes:
    """Return that message in CDR, which a publisher takes as it is.

    rclpy would build and check ten Python objects for each detection, at 40 times the cost.
    """
    stamped = struct.pack("<iI", header.stamp.sec, header.stamp.nanosec) + _text(header.frame_id)
    data, one_result = bytearray(stamped + struct.pack("<I", len(objects.boxes))), b"\1\0\0\0"
    for label, floats, name in zip(*_columns(objects)):
        data += stamped + one_result + _text(label)
        data += bytes(-len(data) % 8) + floats.tobytes() + _text(name)
    return _LITTLE_ENDIAN_CDR + data


def _text(text: str) -> bytes:
    """Return a string's length, its bytes and a zero, padded for the next 32-bit field."""
    encoded = text.encode()
    return struct.pack("<I", len(encoded) + 1) + encoded + bytes(4 - len(encoded) % 4)


def from_detection_array(message: Any) -> Labelled:
    """Read the detections that have a result."""
    found = [detection for detection in message.detections if detection.results]
    geometry = np.array(
        [
            (d.bbox.center.position.x, d.bbox.center.position.y, d.bbox.size_x, d.bbox.size_y)
            for d in found
        ]
    ).reshape(-1, 4)
    places = [detection.results[0].pose for detection in found]
    positions = np.reshape(
        [(p.pose.position.x, p.pose.position.y, p.pose.position.z) for p in places], (-1, 3)
    )
    return Labelled(
        boxes=boxes.from_centres(geometry[:, :2], geometry[:, 2:]).astype(np.float32),
        labels=np.array([d.results[0].hypothesis.class_id for d in found], str),
        scores=np.array([d.results[0].hypothesis.score for d in found], np.float32),
        ids=np.array([d.id for d in found], str),
        positions=np.where(positions.any(axis=1, keepdims=True), positions, np.nan),
        covariances=np.reshape([p.covariance for p in places], (-1, 6, 6))[:, :2, :2],
    )
