"""The data sets that a run learns from, each with its share of the crops."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from uav_detector.core.errors import UserError
from uav_detector.core.labelled import LabelledFrame, is_held_out, labels_in, resolve_labels
from uav_detector.core.labels import class_of
from uav_detector.core.settings import Settings, from_mapping, listed, setting
from uav_detector.core.storage import read_yaml
from uav_detector.io.sources import is_dataset, read_dataset
from uav_detector.training.unlabelled import unlabelled_frames


@dataclass(frozen=True)
class Entry(Settings):
    """One of the `sets` in a mix file."""

    path: str = setting("", "A data set, or footage for the teacher to label.")
    share: float = setting(1.0, "Its part of the crops, against the other sets'.", 1e-6, 1e6)
    classes: str = setting("", "The only classes that it labels; empty for all.")
    scale: float = setting(1.0, "Its pictures are scaled by this as well.", 0.1, 4)
    taught: bool = setting(True, "Whether the teacher goes over it.")


@dataclass(frozen=True)
class TrainingSet:
    """Labelled pictures, and how they are used."""

    frames: Sequence[LabelledFrame]
    classes: frozenset[str] | None = None  # those that it labels; None for all
    share: float | None = None  # None where all sets are pooled
    scale: float = 1.0
    taught: bool = True
    name: str = ""


def read_sets(paths: Sequence[Path]) -> list[TrainingSet]:
    """Read the sets that one mix file lists, or else each path as a set."""
    for path in paths:
        if path.suffix.lower() in (".yaml", ".yml") and "sets" in (mix := read_yaml(path)):
            if len(paths) > 1:
                raise UserError(f"{path} is a mix; list the other data sets in it")
            return [_listed_set(entry, path) for entry in _entries(mix["sets"], path)]
    return [TrainingSet(*_read(path), name=str(path)) for path in paths]


def masked(sets: Sequence[TrainingSet], names: Sequence[str]) -> list[TrainingSet]:
    """Turn the objects of these sub-classes into ignored regions."""
    labels = resolve_labels(names, labels_in(frame for part in sets for frame in part.frames))
    return [replace(s, frames=[frame.without(labels) for frame in s.frames]) for s in sets]


def without_held_out(sets: Sequence[TrainingSet]) -> list[TrainingSet]:
    """Leave out the clips that calibrate galleries."""
    return [replace(s, frames=[f for f in s.frames if not is_held_out(f.clip)]) for s in sets]


def _entries(sets: object, path: Path) -> list[Entry]:
    if not (
        sets and isinstance(sets, list) and all(isinstance(s, dict) and "path" in s for s in sets)
    ):
        raise UserError(f"{path}: give `sets` a list of entries such as `- path: FOLDER`")
    return [Entry(**from_mapping(Entry, entry, path)) for entry in sets]


def _listed_set(entry: Entry, mix: Path) -> TrainingSet:
    path = mix.parent / Path(entry.path).expanduser()
    if not path.exists():
        raise UserError(
            f"{mix} lists {path}, which does not exist; paths start at the mix's folder"
        )
    frames, classes = _read(path)
    if entry.classes:
        classes, present = frozenset(listed(entry.classes)), set(map(class_of, labels_in(frames)))
        if absent := ", ".join(sorted(classes - present)):
            raise UserError(f"{mix} says that {path} labels {absent}, but it has no such object")
    return TrainingSet(frames, classes, entry.share, entry.scale, entry.taught, str(path))


def _read(path: Path) -> tuple[list[LabelledFrame], frozenset[str] | None]:
    if is_dataset(path):
        return read_dataset(path, "train"), None
    return unlabelled_frames(path), frozenset()
