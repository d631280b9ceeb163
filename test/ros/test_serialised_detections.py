import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("rclpy")
from rclpy.serialization import deserialize_message

from uav_detector.messages.common import header
from uav_detector.messages.detection_array import (
    DETECTION_ARRAY,
    Labelled,
    serialised_detection_array,
    to_detection_array,
)
from uav_detector.ros.types import TYPES

texts = st.text(st.characters(min_codepoint=32, max_codepoint=0x3FF), max_size=9)


@given(st.lists(st.tuples(texts, texts, st.booleans()), max_size=5), texts)
def test_ros_reads_our_bytes_as_the_message_that_we_would_fill(rows, frame_id):
    rng, count = np.random.default_rng(0), len(rows)
    labels, ids = (np.array([row[index] for row in rows], str) for index in (0, 1))
    positions = rng.random((count, 3))
    positions[[not row[2] for row in rows]] = np.nan
    xywh, scores, covariances = rng.random((count, 4)), rng.random(count), rng.random((count, 2, 2))
    objects = Labelled(xywh, labels, scores, ids, positions, covariances)
    stamped = header(TYPES, 1_700_000_000_123_456_789, frame_id)
    read = deserialize_message(serialised_detection_array(stamped, objects), TYPES[DETECTION_ARRAY])
    assert repr(read) == repr(to_detection_array(TYPES, stamped, objects))
