"""Seeded flights for the demo and the tests, and stills for training."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from uav_detector.core.labelled import LabelledFrame, from_visibility
from uav_detector.messages.images import decode_compressed
from uav_detector.simulation.bodies import FLEET, TRAINED, UNKNOWNS
from uav_detector.simulation.camera import Camera, attitude
from uav_detector.simulation.hills import Hills
from uav_detector.simulation.render import View, render
from uav_detector.simulation.route import on_route
from uav_detector.simulation.settings import FlightSettings
from uav_detector.simulation.world import World

_SWAY_PERIODS = np.array([31, 23, 17, 11, 3])  # seconds
_STILLS_A_WORLD = 16
# Mixed into the seed, so that no flight shows a world that training saw.
_FLIGHTS, _STILLS, _NOISE, _AIRCRAFT, _HILLS = range(5)


def fly(settings: FlightSettings) -> Iterator[tuple[float, Camera, View]]:
    """Yield each frame's time in seconds, camera and view."""
    rng = np.random.default_rng([_FLIGHTS, settings.seed])
    phases = rng.uniform(0, 2 * np.pi, 5)
    unknowns = UNKNOWNS if settings.strangers else ()
    breadth = (settings.lanes - 1) * settings.lane_spacing
    world = World(rng, settings.lane_length, FLEET, unknowns, breadth=breadth)
    if settings.hills:
        world.hills = hills_of(settings)
    if settings.aircraft:
        world.park_aircraft(np.random.default_rng([_AIRCRAFT, settings.seed]))
    for index in range(settings.frames):
        time = index / settings.rate
        north, up, yaw, tilt, roll = np.sin(phases + 2 * np.pi * time / _SWAY_PERIODS)
        x, y, heading = on_route(settings, time)
        xy = np.array([x, y + 14 * north])
        camera = Camera(
            (settings.width, settings.width * 9 // 16),
            np.array([*xy, world.heights(xy) + settings.altitude * (1 + 0.08 * up)]),
            attitude(heading + 28 * yaw, 24 + 11 * tilt, 1.5 * roll),
        )
        yield time, camera, render(world, camera, time, rng)


def hills_of(settings: FlightSettings) -> Hills:
    """Return a flight's hills."""
    return Hills(np.random.default_rng([_HILLS, settings.seed]), settings.hills)


class PoseNoise:
    """An estimator's error, which wanders over seconds, so that averaging frames does not help."""

    def __init__(self, settings: FlightSettings) -> None:
        rng = np.random.default_rng([_NOISE, settings.seed])
        self._rates = 2 * np.pi / rng.uniform(1, 30, (8, 6))
        self._phases = rng.uniform(0, 2 * np.pi, (8, 6))
        self._errors = np.repeat([settings.position_noise, np.radians(settings.attitude_noise)], 3)

    def __call__(self, camera: Camera, time: float) -> Camera:
        """Return the camera as the drone believes it to be."""
        # Eight sines have a variance of 4.
        error = self._errors * np.sin(self._phases + self._rates * time).sum(axis=0) / 2
        turn = Rotation.from_rotvec(error[3:])
        return Camera(camera.size_wh, camera.position + error[:3], turn * camera.attitude)


def training_stills(count: int, seed: int) -> Iterator[LabelledFrame]:
    """Yield views from all sides and heights of worlds that hold only trained sub-classes."""
    for first in range(0, count, _STILLS_A_WORLD):
        rng = np.random.default_rng([_STILLS, seed, first])
        world = World(rng, 400, TRAINED, crowding=2.2)
        for _ in range(min(_STILLS_A_WORLD, count - first)):
            position = rng.uniform((0, -40, 45), (450, 40, 95))
            camera = Camera((1280, 720), position, attitude(*rng.uniform((0, 5, -3), (360, 40, 3))))
            view = render(world, camera, rng.uniform(0, 60), rng)
            jpeg = cv2.imencode(".jpg", view.image, [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
            load = partial(decode_compressed, jpeg)
            yield from_visibility("rendered", load, view.boxes, view.labels, view.visible)
