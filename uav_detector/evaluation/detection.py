"""Average precision, by COCO's rules with VisDrone's 500 detections a frame."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

from uav_detector.core.labels import class_of
from uav_detector.core.pairing import pair
from uav_detector.evaluation.scored import ScoredFrame

# By sqrt(w * h) in the camera's pixels.
SIZES = {
    "under_20_px": (0, 20),
    "20_px_and_more": (20, 1e5),
    "20_to_40_px": (20, 40),
    "40_px_and_more": (40, 1e5),
}
_MOST_DETECTIONS = 500


def detection_scores(frames: Sequence[ScoredFrame]) -> dict[str, Any]:
    """Return AP in percent over classes (by label) and sub-classes (by the nearest)."""
    return {
        "frames": len(frames),
        "objects": sum(len(frame.boxes) for frame in frames),
        "class": average_precision(frames, [frame.found.labels for frame in frames], class_of),
        "subclass": average_precision(frames, [frame.found.nearest for frame in frames], str),
    }


def operating_point(frames: Sequence[ScoredFrame], min_score: float) -> dict[str, float | None]:
    """Return the precision and recall, in percent, of what is reported at this score.

    A detection is right with its class at IoU 0.5. Those of a class without truth are left out.
    """
    names = {class_of(label) for frame in frames for label in frame.labels.tolist()}
    right = reported = 0
    for frame in frames:
        found = frame.found.take(frame.found.scores >= min_score)
        truth, claims = (np.array([*map(class_of, x.labels)], str) for x in (frame, found))
        for name in names:
            own = found.take(claims == name)
            right += int((pair(frame.boxes[truth == name], own.boxes, own.scores) >= 0).sum())
            reported += len(own)
    counts = {"precision": reported, "recall": sum(len(frame.boxes) for frame in frames)}
    return {name: round(100 * right / n, 1) if n else None for name, n in counts.items()}


def average_precision(
    frames: Sequence[ScoredFrame],
    claims: Sequence[np.ndarray],
    category: Callable[[str], str | None],
) -> dict[str, Any]:
    """Score each frame's claimed labels, after `category` has mapped them and the truth's.

    A label that it maps to None is left out.

    Means run over the categories that the truth has; a figure without any truth is None.
    """
    ids, precision = _by_category(frames, claims, category)
    return {
        "ap50": _percent(precision[0, :, :, 0]),
        "ap": _percent(precision[:, :, :, 0]),
        "ap50_by_name": {name: _percent(precision[0, :, i, 0]) for name, i in ids.items()},
        "ap50_by_size": {size: _percent(precision[0, :, :, i]) for i, size in enumerate(SIZES, 1)},
    }


def precision_curves(
    frames: Sequence[ScoredFrame], claims: Sequence[np.ndarray], category: Callable[[str], str]
) -> dict[str, np.ndarray]:
    """Return each category's precision at IoU 0.5, for recalls from 0 to 1."""
    ids, precision = _by_category(frames, claims, category)
    return {name: precision[0, :, index, 0] for name, index in ids.items()}


def _by_category(
    frames: Sequence[ScoredFrame],
    claims: Sequence[np.ndarray],
    category: Callable[[str], str | None],
) -> tuple[dict[str, int], np.ndarray]:
    names = sorted(
        {name for frame in frames for label in frame.labels.tolist() if (name := category(label))}
    )
    ids = {name: index for index, name in enumerate(names)}
    truth: list[dict[str, Any]] = []
    found: list[dict[str, Any]] = []

    def add(rows: list[dict[str, Any]], image: int, *columns: np.ndarray) -> None:
        for box, label, score in zip(*(column.tolist() for column in columns)):
            if (index := ids.get(category(label) or "")) is not None:
                rows.append(
                    {"id": len(rows) + 1, "image_id": image, "category_id": index, "bbox": box}
                    | {"area": box[2] * box[3], "iscrowd": 0, "score": score}
                )

    for image, (frame, labels) in enumerate(zip(frames, claims)):
        add(truth, image, frame.boxes, frame.labels, np.ones(len(frame.boxes)))
        best = np.argsort(-frame.found.scores, kind="stable")[:_MOST_DETECTIONS]
        add(found, image, frame.found.boxes[best], labels[best], frame.found.scores[best])

    return ids, _precision(truth, found, len(frames), len(names))


def _precision(
    truth: list[dict[str, Any]], found: list[dict[str, Any]], images: int, categories: int
) -> np.ndarray:
    """Return precision by (IoU threshold, recall, category, size); -1 where there is no truth."""
    if not truth:
        return np.full((1, 1, 0, 1 + len(SIZES)), -1.0)
    common = {
        "images": [{"id": index} for index in range(images)],
        "categories": [{"id": index} for index in range(categories)],
    }
    sets = (COCO({**common, "annotations": rows}) for rows in (truth, found))
    scorer = COCOeval_faster(*sets, iouType="bbox", print_function=lambda *_: None)
    scorer.params.maxDets = [_MOST_DETECTIONS]
    scorer.params.areaRng = [[0, 1e10], *([low**2, high**2] for low, high in SIZES.values())]
    scorer.params.areaRngLbl = ["all", *SIZES]
    scorer.evaluate()
    scorer.accumulate()
    return np.asarray(scorer.eval["precision"])[..., 0]


def _percent(precision: np.ndarray) -> float | None:
    measured = precision[precision >= 0]
    return round(100 * float(measured.mean()), 1) if measured.size else None
