from dataclasses import replace

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from support.builders import detections

from uav_detector.core.errors import BadFrameError
from uav_detector.io.bags.types import BagTypes
from uav_detector.messages.common import header
from uav_detector.messages.detection_array import DETECTION_ARRAY, Labelled, to_detection_array
from uav_detector.messages.table import TABLE, from_table, to_table
from uav_detector.ros.types import TYPES

HEADER = header(TYPES, 5_000_000_007, "camera")


def test_our_declaration_of_vision_msgs_is_the_real_one():
    assert BagTypes().store.hash_rihs01(DETECTION_ARRAY) == (
        "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"
    )


@pytest.mark.parametrize("count", [0, 300])
def test_a_table_crosses_the_wire_unchanged(count):
    rng = np.random.default_rng(0)
    sent = detections(
        rng.random((count, 4)),
        None,
        rng.integers(0, 3, count),
        rng.random((count, 64)),
        1216 / 1920,
    )
    motions = rng.random((count % 7, 3, 3), np.float32)
    sent = replace(sent, frame=sent.frame._replace(run=2**32 - 1, motions=motions))
    message = deserialize_message(serialize_message(to_table(TYPES, HEADER, sent)), TYPES[TABLE])
    np.testing.assert_equal(vars(from_table(message)), vars(sent))


def test_another_point_cloud_is_refused():
    message = to_table(TYPES, HEADER, detections([[1, 2, 3, 4]]))
    message.fields[0].name = "x"
    for foreign in (message, TYPES[TABLE]()):
        with pytest.raises(BadFrameError, match="not a uav_detector table"):
            from_table(foreign)


@pytest.mark.parametrize("height", [np.nan, 1e12])
def test_a_table_with_an_impossible_box_is_refused(height):
    with pytest.raises(BadFrameError, match="NaN or far outside"):
        from_table(to_table(TYPES, HEADER, detections([[1, 2, 3, height]])))


def test_what_rclpy_writes_rosbags_reads():
    objects = Labelled(np.float32([[10, 20, 4, 6]]), np.array(["vehicle/van"]), np.float32([0.5]))
    data = serialize_message(to_detection_array(TYPES, HEADER, objects))
    [read] = BagTypes().store.deserialize_cdr(data, DETECTION_ARRAY).detections
    box, hypothesis = read.bbox, read.results[0].hypothesis
    assert (box.center.position.x, box.center.position.y, box.size_x, box.size_y) == (12, 23, 4, 6)
    assert (hypothesis.class_id, hypothesis.score, read.header.stamp.nanosec) == (
        "vehicle/van",
        0.5,
        7,
    )
