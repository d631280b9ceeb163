import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uav_detector.core.clock import SECOND
from uav_detector.core.shipped import DEFAULT_MODEL, model_path
from uav_detector.geolocation.footprints import Survey
from uav_detector.geolocation.pose_buffer import PoseBuffer
from uav_detector.geolocation.searched import assumed_pixels, greatest_height, measured_pixels
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.geolocation.telemetry import Telemetry
from uav_detector.geolocation.terrain import ElevationTerrain
from uav_detector.io.exports.survey import footprint_line, parse_footprint


def pose(height, pitch, yaw=90.0):
    """A focal length of 1280 px."""
    poses = PoseBuffer(GroundSettings())
    poses.telemetry = Telemetry(47, 8, height, yaw, -pitch, 0, 24)
    return poses.camera_pose(None, (1920, 1080))


@given(st.floats(15, 90), st.floats(-180, 180), st.floats(0.2, 2), st.floats(5, 40))
def test_at_the_greatest_height_the_middle_is_just_fine_enough(pitch, yaw, scale, needed):
    height = greatest_height(1280, scale, pitch, needed)
    taken = Survey(0.4).take(pose(height, pitch, yaw), scale)
    line = footprint_line(taken)
    east, north, resolution = parse_footprint(line).mesh[5, 8]
    assert resolution == pytest.approx(needed, rel=0.002)
    reach, bearing = height / math.tan(math.radians(pitch)), math.radians(yaw)
    assert (east, north) == pytest.approx(
        (reach * math.sin(bearing), reach * math.cos(bearing)), abs=0.06
    )
    assert json.loads(line, parse_constant=pytest.fail)["height"] == round(height, 1)


def test_ground_behind_a_ridge_is_left_out():
    level = pose(40, 35)
    grid = np.zeros((200, 200))
    grid[:, 40:43] = 15  # it hides the ground from 42 to 67 m east
    ridge = ElevationTerrain(grid, np.array([[1.0, 0, 0], [0, 1, 100]]), 0, 0, level.terrain)

    def spans(camera):
        east = Survey(0.4).take(camera, 1).mesh[:, 8:10, 0].mean(axis=1)  # the cells in the middle
        return [any((east[1:] < at) & (at < east[:-1])) for at in (30, 55, 110)]

    assert spans(level) == [True, True, True]
    assert spans(level._replace(terrain=ridge)) == [True, False, True]


def test_a_footprint_is_taken_each_time_that_an_alert_needs():
    for alert_seconds, frames in ((0.1, [0, 12, 24]), (0.8, [0, 24])):
        survey = Survey(alert_seconds)
        assert [n for n in range(30) if survey.is_due(7 + n * SECOND // 30)] == frames
    assert (survey.take(None, 1), survey.unplaced) == (None, 1)
    assert all(map(Survey(0.4).is_due, [None, None]))


def test_only_a_shipped_model_has_a_measured_size(tmp_path):
    assert measured_pixels(model_path(DEFAULT_MODEL)) <= assumed_pixels()
    assert measured_pixels(tmp_path / f"{DEFAULT_MODEL}.onnx") is None
