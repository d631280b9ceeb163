"""Boxes and labels as `vision_msgs/Detection2DArray`."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from uav_detector.core import boxes
from uav_detector.core.detections import Detections
from uav_detector.messages.common import Types, pose

DETECTION_ARRAY = "vision_msgs/msg/Detection2DArray"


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


def to_detection_array(types: Types, header: Any, objects: Labelled) -> Any:
    """Fill the message: each object's label, score and position go in `results[0]`."""
    point, centre, box, hypothesis, result, detection = (
        types[f"vision_msgs/msg/{name}"]
        for name in (
            "Point2D", "Pose2D", "BoundingBox2D",
            "ObjectHypothesis", "ObjectHypothesisWithPose", "Detection2D",
        )
    )  # fmt: skip

    count = len(objects.boxes)
    ids = [""] * count if objects.ids is None else objects.ids.astype(str).tolist()
    places = _places(types, objects)
    xywh = objects.boxes.astype(np.float64)
    rows = np.column_stack([boxes.centres(xywh), xywh[:, 2:], objects.scores]).tolist()
    detections = [
        detection(
            header=header,
            results=[result(hypothesis=hypothesis(class_id=label, score=score), pose=where)],
            bbox=box(center=centre(position=point(x=x, y=y), theta=0.0), size_x=w, size_y=h),
            id=name,
        )
        for (x, y, w, h, score), label, name, where in zip(
            rows, objects.labels.tolist(), ids, places
        )
    ]
    return types[DETECTION_ARRAY](header=header, detections=detections)


def _places(types: Types, objects: Labelled) -> list[Any]:
    located = types["geometry_msgs/msg/PoseWithCovariance"]
    places = [located(pose=pose(types), covariance=np.zeros(36))] * len(objects.boxes)
    if objects.positions is not None:
        covariances = np.zeros((len(places), 6, 6))
        covariances[:, :2, :2] = 0 if objects.covariances is None else objects.covariances
        for row in np.flatnonzero(~np.isnan(objects.positions[:, 0])).tolist():
            where = pose(types, objects.positions[row].tolist())
            places[row] = located(pose=where, covariance=covariances[row].ravel())
    return places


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
