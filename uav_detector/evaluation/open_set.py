"""How well known sub-classes are told from those that the gallery lacks."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from uav_detector.core import boxes
from uav_detector.core.labels import UNKNOWN, class_of, is_unknown, subclass_of
from uav_detector.core.pairing import pair
from uav_detector.evaluation.detection import SIZES, average_precision
from uav_detector.evaluation.scored import ScoredFrame

_HEADLINE = "20_px_and_more"
_SMALL = "too small to classify"


def auroc(novelty: np.ndarray, unknown: np.ndarray) -> float | None:
    """Return the chance that an unknown object is more novel than a known one; ties count half."""
    count, others = int(unknown.sum()), int((~unknown).sum())
    if not (count and others):
        return None
    return round(
        float(rankdata(novelty)[unknown].sum() - count * (count + 1) / 2) / count / others, 3
    )


def open_set_scores(
    frames: Sequence[ScoredFrame], enrolled: Collection[str], min_score: float
) -> dict[str, Any]:
    """Score the outcomes on the objects that are detected at `min_score`, whatever their class.

    Average precision, as in Table 2 of the ADCSP paper, takes every detection and every object.
    """
    outcomes = _Outcomes(frames, enrolled, min_score)
    by_size = {
        name: outcomes.figures((low <= outcomes.sizes) & (outcomes.sizes < high))
        for name, (low, high) in SIZES.items()
    }
    return {
        "min_score": min_score,
        "by_size": by_size,
        f"by_subclass_at_{_HEADLINE}": outcomes.by_subclass(outcomes.sizes >= SIZES[_HEADLINE][0]),
        "ap50_known": _ap50(frames, lambda label: label if label in enrolled else None),
        "ap50_unknown": _ap50(
            frames,
            lambda label: (
                UNKNOWN
                if is_unknown(label) or (subclass_of(label) and label not in enrolled)
                else None
            ),
        ),
    }


def confusion(
    frames: Sequence[ScoredFrame], enrolled: Collection[str], min_score: float
) -> tuple[list[str], dict[str, list[int]]]:
    """Return what objects may be called, and for each true label how often it was called so."""
    outcomes = _Outcomes(frames, enrolled, min_score)
    called = np.where(
        outcomes.flagged, UNKNOWN, np.where(outcomes.classified, outcomes.labels, _SMALL)
    )
    columns = [*sorted(set(called.tolist()) - {UNKNOWN, _SMALL}), UNKNOWN, _SMALL]
    rows = {}
    for label, total in zip(
        *np.unique(np.concatenate([f.labels for f in frames]), return_counts=True)
    ):
        own = called[outcomes.truth == label]
        rows[str(label)] = [*(int((own == name).sum()) for name in columns), int(total) - len(own)]
    return [*columns, "missed"], rows


def _ap50(frames: Sequence[ScoredFrame], category: Callable[[str], str | None]) -> dict[str, Any]:
    scores = average_precision(frames, [frame.found.labels for frame in frames], category)
    return {"all": scores["ap50"], **scores["ap50_by_size"]}


class _Outcomes:
    """Parallel arrays over the true objects that were detected."""

    def __init__(
        self, frames: Sequence[ScoredFrame], enrolled: Collection[str], min_score: float
    ) -> None:
        columns = []
        for frame in frames:
            found = frame.found.take(frame.found.scores >= min_score)
            rows = pair(frame.boxes, found.boxes, found.scores)
            hit, found = rows >= 0, found.take(rows[rows >= 0])
            columns.append(
                (
                    frame.labels[hit],
                    boxes.sizes(frame.boxes[hit]),
                    found.labels,
                    found.nearest,
                    found.novelty,
                )
            )
        self.truth, self.sizes, self.labels, self.nearest, self.novelty = map(
            np.concatenate, zip(*columns)
        )
        self.classes = np.array([class_of(label) for label in self.truth], str)
        self.unknown = ~np.isin(self.truth, list(enrolled))
        self.flagged = np.array([is_unknown(label) for label in self.labels], bool)
        self.classified = self.flagged | np.array(
            [bool(subclass_of(label)) for label in self.labels], bool
        )

    def figures(self, rows: np.ndarray) -> dict[str, Any]:
        """Return the rates over some objects. Only `no_verdict` counts those left unclassified."""
        classified = rows & self.classified
        known, unknown = classified & ~self.unknown, classified & self.unknown
        # Against unknown objects' own classes only: a truck is easily told from a person.
        rivals = classified & np.isin(self.classes, self.classes[unknown])
        if self.unknown[rivals].all():
            rivals = classified
        return {
            "known_objects": int(known.sum()),
            "unknown_objects": int(unknown.sum()),
            "no_verdict": _share(~self.classified[rows]),
            "auroc": auroc(self.novelty[rivals], self.unknown[rivals]),
            "unknown_recall": _share(self.flagged[unknown]),
            "false_unknown_rate": _share(self.flagged[known]),
            "known_accuracy": _share((self.labels == self.truth)[known]),
        }

    def by_subclass(self, rows: np.ndarray) -> dict[str, Any]:
        """Return what became of each sub-class; AUROC is against the known of its class."""
        result = {}
        for label in np.unique(self.truth[rows & self.classified]).tolist():
            own = rows & self.classified & (self.truth == label)
            figures: dict[str, Any] = {
                "objects": int(own.sum()),
                "called_unknown": _share(self.flagged[own]),
            }
            if self.unknown[own].any():
                rivals = own | (
                    rows & self.classified & ~self.unknown & (self.classes == class_of(label))
                )
                figures["auroc"] = auroc(self.novelty[rivals], self.unknown[rivals])
            else:
                figures["named_right"] = _share(self.labels[own] == label)
                figures["nearest_right"] = _share(self.nearest[own] == label)
            result[label] = figures
        return result


def _share(flags: np.ndarray) -> float | None:
    return round(float(flags.mean()), 3) if flags.size else None
