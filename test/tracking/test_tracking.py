from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.builders import any_box, detections

from uav_detector.core import boxes
from uav_detector.core.clock import SECOND, Clock
from uav_detector.detection.motion import CameraMotion
from uav_detector.tracking.association import second_boxes
from uav_detector.tracking.table import CAPACITY, TrackTable
from uav_detector.tracking.tracker import Tracker


def pan(x, y=0):
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float32)


def follow(frames, rate=5, motion=None, embeddings=None):
    """Return each frame's track ids."""
    tracker, tracks, ids = Tracker(), TrackTable(), []
    for index, xywh in enumerate(frames):
        found = detections(xywh, embeddings=embeddings and embeddings[index])
        motions = np.array([np.eye(3) if motion is None else motion])
        found = replace(found, frame=found.frame._replace(sequence=index, motions=motions))
        slots = tracker(tracks, found, (index + 1) * SECOND // rate, 2.0)
        ids.append(np.where(slots >= 0, tracks.ids[slots], 0).tolist())
    return ids


def test_camera_motion_is_measured_in_the_cameras_pixels_and_over_dropped_frames(view):
    motion = CameraMotion()
    for step in range(3):
        moved = cv2.warpAffine(view.image, pan(20 * step, -7 * step)[:2], (1280, 720), borderMode=2)
        found = motion(moved, (2560, 1440))
    centre = cv2.perspectiveTransform(np.float32([[[1280, 720]]]), found[1])
    np.testing.assert_allclose(centre.ravel(), (1360, 692), atol=1.5)
    assert not len(motion(np.zeros_like(view.image), (2560, 1440)))


def test_camera_motion_stays_true_over_a_long_pan_and_after_a_blank_frame(view):
    motion = CameraMotion()
    for step in range(40):
        moved = cv2.warpAffine(view.image, pan(-25 * step)[:2], (1280, 720), borderMode=2)
        found = motion(moved * np.uint8(step != 12), (1280, 720))
        if step in (0, 12, 13):
            continue
        corners = np.float32([[[100, 100], [1180, 620]]])
        shifts = cv2.perspectiveTransform(corners, found[0]) - corners
        np.testing.assert_allclose(shifts[0], [(-25, 0)] * 2, atol=1.5)


def test_an_8_px_object_keeps_its_id_under_20_px_of_pan_a_frame():
    rows = [[[900 - 20 * t + dx, 300, 8, 8] for dx in (0, 20, 40)] for t in range(30)]
    assert follow(rows, motion=pan(-20)) == [[1, 2, 3]] * 30


def test_what_the_camera_follows_keeps_its_id_however_the_water_misleads():
    tracker, tracks, rng = Tracker(), TrackTable(), np.random.default_rng(0)
    for index in range(60):
        found = detections([[600 + 3 * index, 300, 14, 24]] if index % 7 else [])
        motions = np.array([pan(*rng.normal(0, 40, 2))] * int(rng.integers(2))).reshape(-1, 3, 3)
        found = replace(found, frame=found.frame._replace(sequence=index, motions=motions))
        tracker(tracks, found, (index + 1) * SECOND // 10, 2.0)
    assert tracks.last_id == 1


def test_objects_that_cross_keep_their_ids():
    rows = [[[100 + 9 * t, 300, 16, 16], [280 - 9 * t, 312, 16, 16]] for t in range(20)]
    appearances = [np.eye(4)[:2].tolist()] * 20
    assert follow(rows, embeddings=appearances) == [[1, 2]] * 20


@pytest.mark.parametrize(("rate", "gap", "same"), [(5, 9, True), (5, 12, False), (30, 55, True)])
def test_a_lifetime_is_in_seconds(rate, gap, same):
    seen = [[[300, 300, 20, 20]]] * 4
    assert (follow([*seen, *[[]] * gap, *seen], rate)[-1] == [1]) == same


def test_an_object_that_leaves_the_picture_is_known_when_it_comes_back():
    tracker, tracks, x, ids = Tracker(), TrackTable(), 1100, set()
    for index, step in enumerate([0] * 3 + [20] * 30 + [-20] * 30):
        x += step
        found = detections([[x, 300, min(40, 1280 - x), 30]] if x < 1270 else [])
        found = replace(found, frame=found.frame._replace(sequence=index, motions=pan(step)[None]))
        ids.update(tracks.ids[tracker(tracks, found, index * SECOND // 5, 2.0)])
    assert ids == {1}


def test_a_second_box_on_a_bus_gets_no_track_but_a_car_beside_it_does():
    xywh = [[100, 100, 120, 90], [130, 100, 90, 90], [104, 160, 30, 24]]
    found = detections(xywh, [0.9, 0.8, 0.8], embeddings=np.eye(4)[[0, 0, 1]])
    assert (Tracker()(TrackTable(), found, 1, 2.0) >= 0).tolist() == [True, False, True]


def test_beyond_its_capacity_objects_go_without_a_track():
    grid = np.stack(np.meshgrid(np.arange(70) * 18, np.arange(38) * 18), -1).reshape(-1, 2)
    first, second = follow([np.hstack([grid, np.full_like(grid, 8)])] * 2)
    assert np.count_nonzero(first) == CAPACITY
    assert first == second


@given(st.lists(st.lists(any_box, max_size=8), max_size=6))
def test_no_id_is_given_twice_in_a_frame(frames):
    for ids in follow([boxes.clip(np.reshape(xywh, (-1, 4)), (1280, 720)) for xywh in frames]):
        tracked = [track for track in ids if track]
        assert len(set(tracked)) == len(tracked)


def test_time_goes_on_evenly_whatever_the_stamps_do(caplog):
    clock = Clock()
    stamps = [5.0, 5.2, 1.7e9, 1.7e9 + 0.2, 1.7e9 - 1.8, 0, 0]
    times = [clock.advance(round(stamp * 10) * SECOND // 10) for stamp in stamps]
    assert np.diff(times).tolist() == [SECOND // 5] * 6
    assert caplog.text.count("stamps") == 1


def test_a_stamp_that_repeats_after_a_gap_counts_as_one_usual_interval():
    clock = Clock()
    times = [clock.advance(tenths * SECOND // 10) for tenths in (0, 1, 2, 202, 202, 202)]
    assert (np.diff(times) * 10 // SECOND).tolist() == [1, 1, 200, 1, 1]


def test_a_new_track_inherits_nothing_from_its_slots_last_one():
    tracks = TrackTable(last_id=6)
    columns = {name: array for name, array in vars(tracks).items() if name != "last_id"}
    for array in columns.values():
        array[:] = 1
    tracks.ids[5] = 0
    assert (tracks.start(3, now=9).tolist(), tracks.ids[5], tracks.born[5]) == ([5], 7, 9)
    assert {name for name, array in columns.items() if np.any(array[5])} == {"ids", "born"}


@given(st.integers(0, 2**32), st.integers(0, 60))
def test_second_boxes_are_those_that_comparing_every_pair_finds(seed, count):
    rng = np.random.default_rng(seed)
    xywh = rng.uniform((0, 0, 5, 5), (150, 150, 60, 60), (count, 4))
    objects = detections(xywh, scores=rng.uniform(0.1, 0.59, count))
    xywh, scores, centres = objects.boxes, objects.scores, boxes.centres(objects.boxes)
    smaller = np.minimum.outer(boxes.areas(xywh), boxes.areas(xywh))
    covered = boxes.intersection(xywh[:, None], xywh) > 0.6 * smaller
    closest = np.linalg.norm(centres[:, None] - centres, axis=2).argsort().argsort() <= 3
    expected = (covered & closest & (scores > scores[:, None])).any(axis=1)
    assert second_boxes(objects).tolist() == expected.tolist()
