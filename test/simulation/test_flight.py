import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.running import fails, succeeds

from uav_detector.core.errors import UserError
from uav_detector.io.bags.reader import Bag
from uav_detector.simulation.bodies import FLEET, UNKNOWNS, UNTRAINED
from uav_detector.simulation.camera import Camera, attitude
from uav_detector.simulation.flight import PoseNoise, fly, training_stills
from uav_detector.simulation.ground import RESOLUTION
from uav_detector.simulation.hills import Hills
from uav_detector.simulation.render import render
from uav_detector.simulation.route import on_route
from uav_detector.simulation.settings import FlightSettings
from uav_detector.simulation.world import World


def test_the_seed_decides_the_flight():
    first, again, other = (next(fly(FlightSettings(seed=seed)))[2].image for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_poses_errors_are_as_large_as_stated():
    camera = Camera((16, 9), np.zeros(3), Rotation.identity())
    noise = PoseNoise(FlightSettings(position_noise=2.0, attitude_noise=0.5))
    believed = [noise(camera, time) for time in np.arange(0, 900, 0.7)]
    np.testing.assert_allclose(np.std([one.position for one in believed], axis=0), 2, rtol=0.15)
    turns = np.degrees([one.attitude.as_rotvec() for one in believed])
    np.testing.assert_allclose(turns.std(axis=0), 0.5, rtol=0.15)


def test_training_and_enrolment_never_see_the_strangers(views):
    trained = {label for frame in training_stills(16, 0) for label in frame.labels}
    assert len(trained) > 30
    assert not trained & set(UNTRAINED)
    assert {label for view in views for label in view.labels} == set(FLEET)
    assert not set(FLEET) & set(UNKNOWNS)


def test_a_true_box_is_tight_round_its_paint(views):
    gaps = []
    for view in views:
        blue, green, red = view.image.astype(int).transpose(2, 0, 1)
        painted = (red > 2.2 * green) & (red > 2.2 * blue)
        for x, y, w, h in view.boxes[(view.labels == "vehicle/red-car") & (view.visible == 1)]:
            left, top = max(int(x) - 4, 0), max(int(y) - 4, 0)
            rows, columns = np.nonzero(painted[top : int(y + h) + 4, left : int(x + w) + 4])
            low, high = (columns.min(), rows.min()), (columns.max() + 1, rows.max() + 1)
            gaps.append(np.add([*low, *high], [left, top] * 2) - [x, y, x + w, y + h])
    assert len(gaps) > 10
    assert np.abs(np.median(gaps, axis=0)).max() < 2


def test_the_bags_pose_and_intrinsics_put_each_object_in_its_box(tmp_path):
    exact = ["--position-noise", 0, "--attitude-noise", 0]
    succeeds("simulate", "-o", tmp_path / "bag", "--seed", 3, "--duration", 0.3, *exact)
    assert "exists already" in fails("simulate", "-o", tmp_path / "bag")
    bag = Bag(tmp_path / "bag")
    assert [info.msgcount for info in bag.topics.values()] == [3] * 5
    info, pose, truth = (
        next(bag.messages(t)) for t in ("/camera/camera_info", "/camera/pose", "/truth")
    )
    q, p = pose.pose.orientation, pose.pose.position
    whole = [d for d in truth.detections if d.results[0].hypothesis.score == 1]
    assert len(whole) > 5
    for detection in whole:
        at, box = detection.results[0].pose.pose.position, detection.bbox
        offset = [at.x - p.x, at.y - p.y, 0.8 - p.z]
        forward, left, up = Rotation.from_quat([q.x, q.y, q.z, q.w]).inv().apply(offset)
        u, v, _ = info.k.reshape(3, 3) @ [-left / forward, -up / forward, 1]
        assert abs(u - box.center.position.x) < box.size_x / 3
        assert abs(v - box.center.position.y) < box.size_y / 3


def test_on_hills_the_ground_is_drawn_where_the_truth_has_it():
    world = World(np.random.default_rng(0), 1, FLEET)
    world.hills, world.ground.texture[:] = Hills(np.random.default_rng(0), 0.4), 0
    spots = np.array([[60.0, 30], [30, -25]])
    for column, row in (spots * RESOLUTION).astype(int):
        world.ground.texture[row - 3 : row + 4, column - 3 : column + 4] = 255
    camera = Camera((1280, 720), np.array([0, 0, 70.0]), attitude(0, 30, 0))
    image = render(world, camera, 0, np.random.default_rng(0)).image
    pixels = camera.project(np.column_stack([spots, world.heights(spots)])).astype(int)
    assert np.abs(world.heights(spots)).min() > 3
    assert (image[pixels[:, 1], pixels[:, 0]] > 200).all()


def test_lanes_are_flown_at_one_speed_and_must_fit_the_duration():
    settings = FlightSettings(duration=100, lanes=3, lane_spacing=40)
    route = np.array([on_route(settings, time) for time in np.linspace(0, 100, 1001)])
    steps = np.diff(route[:, :2], axis=0)
    np.testing.assert_allclose(np.hypot(*steps.T), 0.6, atol=1e-3)
    np.testing.assert_allclose(np.degrees(np.arctan2(*steps.T[::-1])), route[1:, 2], atol=1)
    np.testing.assert_allclose(route[-1], (settings.lane_length, 80, 0), atol=1e-6)
    with pytest.raises(UserError, match="the turns alone take 21 s"):
        FlightSettings(duration=20, lanes=3, lane_spacing=40)
