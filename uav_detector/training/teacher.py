"""A larger model's finds as labels, for whatever a data set leaves unlabelled."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uav_detector.core import boxes
from uav_detector.core.labelled import LabelledFrame
from uav_detector.core.labels import class_of
from uav_detector.core.storage import locked, read_archive, write_archive
from uav_detector.detection.detector import Detector
from uav_detector.detection.nms import suppress
from uav_detector.detection.settings import DetectorSettings, NmsSettings
from uav_detector.engines.choice import open_engine
from uav_detector.engines.settings import NETWORK, ModelSettings
from uav_detector.recognition.classifier import Classifier
from uav_detector.recognition.loading import load_classifier, shipped_for
from uav_detector.recognition.settings import ClassifierSettings
from uav_detector.training.mix import TrainingSet

# A find between these scores is neither object nor background. The upper one is high because a
# false label teaches its error, and `convnext` gives cones and buoys a person's score of over 0.5.
_DOUBTFUL, _SURE = 0.3, 0.62
# IoU with a label of the same class, and with any: a rider overlaps the cycle, but less than this.
_SAME_OBJECT, _SAME_BOX = 0.3, 0.7
_KIND, _VERSION = "teacher's finds", 1
_log = logging.getLogger(__name__)


class Finds(NamedTuple):
    """What the teacher sees in one picture."""

    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray


def with_finds(
    frame: LabelledFrame, labelled: frozenset[str] | None, finds: Finds
) -> LabelledFrame:
    """Add the sure finds of classes that the frame's set does not label.

    Where the set does label the class, a sure find may be an object that its labellers missed, and
    is ignored.
    """
    found, given = (np.array([*map(class_of, x.labels)], str) for x in (finds, frame))
    least = np.where(found[:, None] == given, _SAME_OBJECT, _SAME_BOX)
    new = ~(boxes.iou(finds.boxes[:, None], frame.boxes) > least).any(axis=1)
    sure = finds.scores >= _SURE
    open_class = np.zeros_like(new) if labelled is None else ~np.isin(found, list(labelled))
    taken = new & sure & open_class
    return replace(
        frame,
        boxes=np.concatenate([frame.boxes, finds.boxes[taken]]),
        labels=np.concatenate([frame.labels, finds.labels[taken]]),
        ignored=np.concatenate([frame.ignored, finds.boxes[new & (sure != open_class)]]),
        tracks=None,
    )


def taught(
    sets: Sequence[TrainingSet], model: str, long_side: int, folder: Path
) -> list[TrainingSet]:
    """Return the sets with a model's finds, which are kept in a folder so that it looks once."""
    with closing(open_engine(ModelSettings(model))) as engine, locked(folder):
        info, gallery = engine.info, shipped_for(engine.info.fingerprint)
        own = ModelSettings(model, embedder=NETWORK)
        classifier = load_classifier(ClassifierSettings(), own) if gallery else None

        def teach(part: TrainingSet) -> TrainingSet:
            detector = Detector(engine, DetectorSettings(_DOUBTFUL, round(long_side * part.scale)))
            _log.info("%s goes over %d pictures of %s", model, len(part.frames), part.name)
            frames = []
            for frame in part.frames:
                image = frame.load()
                digest = hashlib.sha256(f"{info.fingerprint} {long_side} {part.scale}".encode())
                digest.update(image.tobytes())
                path = folder / f"{digest.hexdigest()[:32]}.npz"
                if not path.exists():
                    finds = _find(detector, classifier, image)
                    write_archive(path, _KIND, _VERSION, {}, finds._asdict())
                finds = Finds(**read_archive(path, _KIND, _VERSION)[1])
                frames.append(with_finds(frame, part.classes, finds))
            classes = None if part.classes is None else part.classes.union(info.classes)
            return replace(part, frames=frames, classes=classes)

        return [teach(part) if part.taught else part for part in sets]


def _find(detector: Detector, classifier: Classifier | None, image: np.ndarray) -> Finds:
    """Name sub-classes by a shipped model's gallery; without one, each class is its own."""
    objects = suppress(detector(image), NmsSettings())
    classes = [detector.engine.info.classes[number] for number in objects.classes]
    nearest = classifier(objects).nearest if classifier else classes
    labels = [n if n.startswith(f"{c}/") else f"{c}/{c}" for c, n in zip(classes, nearest)]
    return Finds(objects.boxes, objects.scores, np.array(labels, str))
