"""Inputs for tests."""

import cv2
import numpy as np
from hypothesis import strategies as st

from uav_detector.core.detections import Detections, FrameFacts
from uav_detector.engines.embedder_file import EmbedderInfo
from uav_detector.recognition.examples import Examples
from uav_detector.recognition.prototypes import unit

FINGERPRINT = "0123456789abcdef"
INFO = EmbedderInfo(FINGERPRINT, (), np.empty((0, 16), np.float32), alike=0.9)
CATEGORIES = {"coat": 1, "car": 4, "pickup": 4, "van": 5, "flatbed": 6, "bus": 9}

places, sides = st.floats(-50, 300, width=32), st.floats(1, 200, width=32)
any_box = st.tuples(places, places, sides, sides).map(np.array)


def detections(boxes, scores=None, classes=None, embeddings=None, scale=1.0, c=12.8):
    boxes = np.array(boxes, np.float32).reshape(-1, 4)
    count = len(boxes)
    return Detections.unlabelled(
        FrameFacts(7, (1280, 720), scale, c, FINGERPRINT),
        boxes,
        np.array(np.linspace(0.9, 0.5, count) if scores is None else scores, np.float32),
        np.array(np.zeros(count) if classes is None else classes, np.int32),
        np.array(np.ones((count, 4)) / 2 if embeddings is None else embeddings, np.float32),
    )


def write_dataset(root, views):
    for folder in ("images", "annotations"):
        (root / folder).mkdir(parents=True)
    for index, view in enumerate(views):
        name = f"{8000000 + index}_00000"
        cv2.imwrite(str(root / "images" / f"{name}.jpg"), view.image)
        lines = [
            ",".join(map(str, [*np.rint(box).astype(int), int(seen >= 0.5), category, 0, 0]))
            for box, label, seen in zip(view.boxes, view.labels, view.visible)
            for category in [CATEGORIES[label.split("-")[1]]]
        ]
        (root / "annotations" / f"{name}.txt").write_text("\n".join(lines) + "\n")
    return root


def around(axis, count, rng, spread=0.05):
    """Unit vectors of 16 dimensions near one axis."""
    return unit(np.eye(16)[axis] + rng.normal(0, spread, (count, 16))).astype(np.float32)


def examples(counts, rng, clips=10):
    """The nth label's examples lie round the nth axis."""
    labels = np.repeat(list(counts), list(counts.values()))
    total = len(labels)
    return Examples(
        labels=labels,
        embeddings=np.vstack([around(axis, n, rng) for axis, n in enumerate(counts.values())]),
        sizes=np.full(total, 30.0),
        relative_sizes=np.full(total, np.nan),
        weights=np.ones(total),
        clips=(np.arange(total) % clips).astype(str),
        tracks=np.full(total, ""),
        detected=np.ones(total, bool),
        at_edge=np.zeros(total, bool),
        jpegs=np.array([b""] * total, object),
        boxes=np.ones((total, 4), np.float32),
        individual=np.zeros(total, bool),
    )


def write_close_ups(root, views, labels, count, margin=0.25):
    """Write `count` pictures of each label as CLASS/SUBCLASS/N.jpg, each of another object."""
    for label in labels:
        (root / label).mkdir(parents=True)
        crops = {}
        for view in views:
            for row in np.flatnonzero((view.labels == label) & (view.visible == 1)):
                x, y, w, h = view.boxes[row]
                rows = slice(max(0, int(y - margin * h)), int(y + h + margin * h) + 1)
                columns = slice(max(0, int(x - margin * w)), int(x + w + margin * w) + 1)
                crops.setdefault(view.ids[row], view.image[rows, columns])
        assert len(crops) >= count
        for number, crop in enumerate(list(crops.values())[:count]):
            cv2.imwrite(str(root / label / f"{number}.jpg"), crop)
    return root
