"""`candidates` and `objects`: unlabelled `Detections` as a `sensor_msgs/PointCloud2` table.

Row 0 holds no object. It carries the facts about the frame, so that nothing is joined by stamp and
an empty frame still says what it was.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from uav_detector.core.detections import Detections, FrameFacts
from uav_detector.core.errors import BadFrameError
from uav_detector.detection.motion import HISTORY
from uav_detector.messages.common import Types

TABLE = "sensor_msgs/msg/PointCloud2"
_DATATYPES = {"|u1": 2, "<i4": 5, "<u4": 6, "<f4": 7, "<f8": 8}  # PointField's constants


def _layout(dimensions: int, crop_outputs: int) -> np.dtype:
    of_crops = [("crop_fingerprint", "u1", (8,)), ("crop_outputs", "<f4", (crop_outputs,))]
    return np.dtype(
        [
            ("frame_scale", "<f8"),
            ("mmpw_c", "<f8"),
            ("frame_sequence", "<u4"),
            ("run", "<u4"),
            ("frame_size", "<u4", (2,)),
            ("fingerprint", "u1", (8,)),
            ("motions", "<f4", (9 * HISTORY,)),
            ("box", "<f4", (4,)),
            ("score", "<f4"),
            ("class", "<i4"),
            ("embedding", "<f4", (dimensions,)),
            ("min_score", "<f4"),
            ("nms_iou", "<f4"),
            *(of_crops if crop_outputs else []),
        ]
    )


def _fields(layout: np.dtype) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "offset": offset,
            "datatype": _DATATYPES[column.base.str],
            "count": column.itemsize // column.base.itemsize,
        }
        for name, (column, offset, *_) in (layout.fields or {}).items()
    ]


def to_table(types: Types, header: Any, detections: Detections) -> Any:
    """Fill the message."""
    layout = _layout(detections.embeddings.shape[1], detections.crop_outputs.shape[1])
    rows = np.zeros(1 + len(detections), layout)
    frame, facts, objects = detections.frame, rows[0], rows[1:]
    facts["frame_scale"], facts["mmpw_c"] = frame.scale, frame.mmpw_c
    facts["frame_sequence"], facts["frame_size"] = frame.sequence, frame.size_wh
    facts["fingerprint"] = list(bytes.fromhex(frame.fingerprint))
    facts["run"], facts["motions"][: frame.motions.size] = frame.run, frame.motions.ravel()
    facts["min_score"], facts["nms_iou"] = frame.min_score, frame.nms_iou
    objects["box"], objects["score"] = detections.boxes, detections.scores
    objects["class"], objects["embedding"] = detections.classes, detections.embeddings
    if frame.crop_fingerprint:
        facts["crop_fingerprint"] = list(bytes.fromhex(frame.crop_fingerprint))
        objects["crop_outputs"] = detections.crop_outputs
    return types[TABLE](
        header=header,
        height=1,
        width=len(rows),
        fields=[types["sensor_msgs/msg/PointField"](**field) for field in _fields(rows.dtype)],
        is_bigendian=False,
        point_step=rows.itemsize,
        row_step=rows.nbytes,
        data=types.octets(rows.tobytes()),
        is_dense=True,
    )


def from_table(message: Any) -> Detections:
    """Read a message from `to_table`."""
    foreign = BadFrameError("it is not a uav_detector table; check the topic's publisher")
    counts = {field.name: field.count for field in message.fields}
    dimensions, crop_outputs = counts.get("embedding", 0), counts.get("crop_outputs", 0)
    if not (dimensions and 4 * (dimensions + crop_outputs) < len(message.data)):
        raise foreign
    layout = _layout(dimensions, crop_outputs)
    expected = _fields(layout)
    given = [{key: getattr(field, key) for key in expected[0]} for field in message.fields]
    if given != expected or len(message.data) != message.width * layout.itemsize:
        raise foreign
    rows = np.frombuffer(message.data, layout)
    facts, (width, height) = rows[0], rows[0]["frame_size"].tolist()
    if not (abs(rows["box"]) <= 2 * max(width, height)).all():
        raise BadFrameError("a box is NaN or far outside its frame; check the topic's publisher")
    motions = facts["motions"].reshape(HISTORY, 3, 3)
    frame = FrameFacts(
        sequence=int(facts["frame_sequence"]),
        size_wh=(width, height),
        scale=float(facts["frame_scale"]),
        mmpw_c=float(facts["mmpw_c"]),
        fingerprint=facts["fingerprint"].tobytes().hex(),
        run=int(facts["run"]),
        motions=motions[motions.any(axis=(1, 2))],
        min_score=float(facts["min_score"]),
        nms_iou=float(facts["nms_iou"]),
        crop_fingerprint=facts["crop_fingerprint"].tobytes().hex() if crop_outputs else "",
    )
    columns = (rows[name][1:].copy() for name in ("box", "score", "class", "embedding"))
    found = Detections.unlabelled(frame, *columns)
    return replace(found, crop_outputs=rows["crop_outputs"][1:].copy()) if crop_outputs else found
