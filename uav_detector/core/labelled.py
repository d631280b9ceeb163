"""A picture with its truth, whatever format it came from."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from uav_detector.core.errors import UserError
from uav_detector.core.labels import checked_label, class_of, subclass_of

IGNORED = ""  # the label of a region that is neither object nor background
MODEL_LABELLED = "model-labelled by uav_detector, and not yet corrected"
_IGNORED_NAMES = re.compile(r"ignored?([-_ ]regions?)?", re.IGNORECASE)


@dataclass(frozen=True)
class LabelledFrame:
    """Boxes are (N, 4) float32 in the picture's pixels; `load` gives the picture as BGR."""

    clip: str  # frames of one clip are not independent
    load: Callable[[], np.ndarray]
    boxes: np.ndarray
    labels: np.ndarray  # (N,) str, as `class/sub-class`
    ignored: np.ndarray  # (M, 4) regions that are neither object nor background
    tracks: np.ndarray | None = None  # (N,) str, where objects keep an identity over frames
    name: str = ""  # the picture's file

    def without(self, labels: Collection[str]) -> LabelledFrame:
        """Turn the objects with these labels into ignored regions."""
        keep = ~np.isin(self.labels, list(labels))
        return replace(
            self,
            boxes=self.boxes[keep],
            labels=self.labels[keep],
            ignored=np.concatenate([self.ignored, self.boxes[~keep]]),
            tracks=None if self.tracks is None else self.tracks[keep],
        )

    def under_classes(self, known: Iterable[str]) -> LabelledFrame:
        """Give each one-level label the class that it has among `known`, or itself as its class.

        A name that differs from a known one only in its capitals is taken for that one.
        """
        known = list(known)
        names = {name: label for label in known for name in (label, subclass_of(label))}
        folded = {name.casefold(): label for name, label in names.items()}
        classes = {class_of(label).casefold(): class_of(label) for label in known}

        def placed(name: str) -> str:
            parent = classes.get(class_of(name).casefold(), class_of(name))
            own = f"{parent}/{subclass_of(name) or name}"
            return names.get(name) or folded.get(name.casefold(), own)

        return replace(self, labels=np.array([placed(n) for n in self.labels.tolist()], str))


def is_held_out(clip: str) -> bool:
    """Tell whether a clip is in the fixed sixth that training leaves for calibration."""
    return zlib.crc32(clip.encode()) % 6 == 0


def labels_in(frames: Iterable[LabelledFrame]) -> list[str]:
    """Return the labels that occur, sorted."""
    return sorted({str(label) for frame in frames for label in frame.labels})


def resolve_labels(names: Iterable[str], labels: Collection[str]) -> set[str]:
    """Return the labels that `names` mean, each given as `truck` or `vehicle/truck`."""
    resolved = set()
    for name in names:
        matches = {label for label in labels if name in (label, subclass_of(label))}
        if len(matches) != 1:
            problem = "is ambiguous" if matches else "is no sub-class here"
            raise UserError(
                f"{name!r} {problem}; choose from {', '.join(sorted(matches or labels))}"
            )
        resolved |= matches
    return resolved


def category_label(name: object, path: Path) -> str:
    """Return the label for a category that the data set at `path` names."""
    if not isinstance(name, (str, int)) or isinstance(name, bool):
        raise UserError(f"{path} has a category named {name!r}; give it a name, in quotes")
    name = str(name)
    try:
        return IGNORED if _IGNORED_NAMES.fullmatch(name.strip()) else checked_label(name)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def one_spelling(labels: Iterable[str]) -> list[str]:
    """Spell names that differ only in their capitals alike, with as few as one of them has."""
    split = [label.split("/") for label in labels]
    # Capitals sort first, so the last spelling wins.
    names = {name.casefold(): name for name in sorted(name for parts in split for name in parts)}
    return ["/".join(names[name.casefold()] for name in parts) for parts in split]


def from_categories(
    clip: str, load: Callable[[], np.ndarray], boxes: np.ndarray, labels: Sequence[str], name: str
) -> LabelledFrame:
    """Make a frame of labelled and `IGNORED` boxes, without those that have no area."""
    boxes, names = boxes.astype(np.float32), np.array(labels, str)
    real, ignored = (boxes[:, 2:] > 0).all(axis=1), names == IGNORED
    kept = real & ~ignored
    return LabelledFrame(clip, load, boxes[kept], names[kept], boxes[real & ignored], name=name)


def from_visibility(
    clip: str,
    load: Callable[[], np.ndarray],
    boxes: np.ndarray,
    labels: np.ndarray,
    visible: np.ndarray,
    tracks: np.ndarray | None = None,
) -> LabelledFrame:
    """Make a frame in which objects less than half in view are ignored."""
    seen = visible >= 0.5
    kept_tracks = None if tracks is None else tracks[seen]
    return LabelledFrame(clip, load, boxes[seen], labels[seen], boxes[~seen], kept_tracks)
