import numpy as np

from uav_detector.visualization.annotate import ALERTED, annotate

BLACK, BOX = np.zeros((100, 200, 3), np.uint8), np.array([[60, 50, 18, 18]])


def drawn(label, track=0, alerted=0):
    return annotate(BLACK, BOX, np.array([label]), np.array([track]), np.array([alerted]))


def test_a_known_object_shows_its_track():
    assert not np.array_equal(drawn("vehicle/car", 12), drawn("vehicle/car", 13))


def test_red_is_only_for_what_has_an_alert():
    for label in ("vehicle/unknown", "person"):
        reds = [(drawn(label, 5, alerted) == ALERTED).all(axis=2).any() for alerted in (0, 5)]
        assert reds == [False, True]
