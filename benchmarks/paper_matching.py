"""The AUROC of the ADCSP paper's own score: the distance to the nearest example in the gallery.

`python benchmarks/paper_matching.py DATASET MODEL GALLERY`, to set beside `uav-detector evaluate`.
"""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path

from uav_detector.detection.detector import Detector
from uav_detector.detection.settings import DetectorSettings
from uav_detector.engines.choice import open_engine
from uav_detector.engines.settings import ModelSettings
from uav_detector.evaluation.open_set import open_set_scores
from uav_detector.evaluation.scored import scored_frame
from uav_detector.io.sources import read_dataset
from uav_detector.pipeline import Pipeline
from uav_detector.recognition.classifier import Classifier
from uav_detector.recognition.gallery import Gallery
from uav_detector.settings import PipelineSettings


def main(dataset: str, model: str, gallery_file: str) -> None:
    """Print the AUROC of each sub-class that the gallery lacks."""
    engine, gallery = open_engine(ModelSettings(model)), Gallery.load(Path(gallery_file))
    settings, classifier = DetectorSettings(), Classifier(gallery, engine.info)
    pipeline = Pipeline(Detector(engine, settings), classifier, PipelineSettings())
    frames = []
    for frame in read_dataset(Path(dataset), "val"):
        found = pipeline(frame.load()).detections
        # Between unit vectors, this ranks as the Euclidean distance does.
        distances = 1 - (found.embeddings @ gallery.examples.embeddings.T).max(axis=1)
        frames.append(scored_frame(frame, replace(found, novelty=distances)))
    scores = open_set_scores(frames, classifier.labels, settings.min_score)
    for label, figures in scores["by_subclass_at_20_px_and_more"].items():
        if "auroc" in figures:
            print(f"{label}: {figures['auroc']} over {figures['objects']} objects")


if __name__ == "__main__":
    main(*sys.argv[1:])
