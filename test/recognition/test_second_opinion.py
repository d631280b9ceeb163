"""The detector's embeddings beside the crop embedder's, in naming."""

from dataclasses import replace

import numpy as np
import pytest
from support.builders import INFO, detections, examples

from uav_detector.recognition.classifier import Classifier, Sightings
from uav_detector.recognition.gallery import Gallery
from uav_detector.recognition.prototypes import unit
from uav_detector.recognition.second_opinion import SecondOpinion

CAR, VAN, OURS = np.eye(16, dtype=np.float32)[:3]
CROPS = replace(INFO, fingerprint="f" * 16, on_crops=True)


def classify(crop, own, detector=INFO):
    rng, shipped = np.random.default_rng(0), {"vehicle/car": 300, "vehicle/van": 300}
    gallery = Gallery.calibrated(examples({**shipped, "vehicle/ours": 300}, rng), CROPS, 0.05)
    second = SecondOpinion(examples(shipped, rng), detector) if detector else None
    objects = detections([[50, 50, 30, 30]], embeddings=[own])
    sightings = Sightings(CROPS.fingerprint, np.arange(1), unit(crop[None]))
    return Classifier(gallery, CROPS, ["vehicle"], second).classify(objects, sightings)


def test_it_settles_a_close_call_and_leaves_the_novelty_alone():
    alone, helped = (classify(CAR + 0.9 * VAN, VAN, detector) for detector in (None, INFO))
    assert (alone.nearest[0], helped.nearest[0]) == ("vehicle/car", "vehicle/van")
    assert helped.margins == pytest.approx(alone.margins)


@pytest.mark.parametrize(("share", "label"), [(0.9, "vehicle/ours"), (1.1, "vehicle/van")])
@pytest.mark.parametrize("own", [VAN, OURS])
def test_a_label_that_it_lacks_neither_gains_nor_loses(share, label, own):
    assert classify(OURS + share * VAN, own).nearest[0] == label


def test_another_models_embeddings_have_no_say():
    other = replace(INFO, fingerprint="e" * 16)
    assert classify(CAR + 0.9 * VAN, VAN, other).nearest[0] == "vehicle/car"
