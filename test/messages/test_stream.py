import cv2
import numpy as np
import pytest

from uav_detector.messages.stream import Stream
from uav_detector.visualization.annotate import annotate
from uav_detector.visualization.operator_view import with_strip


@pytest.mark.parametrize("noisy", [False, True])
def test_the_stream_keeps_to_its_budget(view, noisy):
    image = cv2.resize(view.image, (960, 540))
    if noisy:
        image = np.random.default_rng(0).integers(0, 255, image.shape, np.uint8)
    stream = Stream()
    sent = [stream.encode(with_strip(image, []), 1400, index / 5) for index in range(50)]
    assert 0.7 * 1400 < sum(len(jpeg or b"") for jpeg in sent) * 8 / 10 / 1000 < 1.06 * 1400
    assert noisy or all(sent[10:])


def test_a_6_px_object_at_half_size_gets_an_outline_that_leaves_it_clear():
    drawn = annotate(
        np.zeros((540, 960, 3), np.uint8), np.array([[99, 99, 3, 3]]), np.array(["person"])
    )
    rows, columns = np.nonzero(drawn.any(axis=2))
    assert min(np.ptp(rows), np.ptp(columns)) >= 12
    assert not drawn[97:104, 97:104].any()
