"""Who stands, drives and walks where."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from uav_detector.core.labels import class_of
from uav_detector.simulation.bodies import AIRCRAFT
from uav_detector.simulation.ground import BAY_ROWS, BAYS, BLOCK, KERB, VERGE, Ground
from uav_detector.simulation.hills import Hills

_WEST_BLOCKS = 3  # populated behind the origin, so that traffic wraps round out of sight
_SIDE_BLOCKS = 3  # populated south and north of the flight
_UNKNOWN_SHARE = 0.12


class _Place(NamedTuple):
    x: float
    y: float
    heading: float  # radians from east
    speed: float  # metres a second, eastwards
    on_foot: bool = False


def _places(
    ground: Ground, column: int, row: int, rng: np.random.Generator, crowding: float
) -> Iterator[_Place]:
    x, y = column * BLOCK, row * BLOCK
    # All that share a lane or a pavement share a speed, so none runs into another.
    for side, heading, speed in ((-1, 0.0, 7.0), (1, np.pi, -5.0)):
        for slot in (8, 24, 40):
            if rng.random() < 0.35 * crowding:
                yield _Place(x + slot + rng.uniform(-2, 2), y + 2.2 * side, heading, speed)
            if rng.random() < 0.4 * crowding:
                across = side * rng.uniform(KERB + 0.6, VERGE - 0.6)
                yield _Place(x + slot + rng.uniform(-7, 7), y + across, heading, -1.3 * side, True)
        for slot in (17, 31):
            if rng.random() < 0.25 * crowding:
                yield _Place(x + 3.0 * side, y + slot, side * np.pi / 2 + rng.normal(0, 0.03), 0)
    if ground.is_car_park(column, row):
        for bay_y in BAY_ROWS:
            for bay_x in BAYS:
                if rng.random() < 0.25 * crowding:
                    heading = rng.choice([-1, 1]) * np.pi / 2 + rng.normal(0, 0.03)
                    yield _Place(x + bay_x, y + bay_y, heading, 0)


class World:
    """A strip of populated blocks from the origin eastwards; objects are parallel arrays."""

    def __init__(
        self,
        rng: np.random.Generator,
        length: float,
        cast: Sequence[str],
        unknowns: Sequence[str] = (),
        crowding: float = 1.0,
        breadth: float = 0.0,
    ) -> None:
        self.ground = Ground(rng)
        self.hills: Hills | None = None
        self._rows = range(-_SIDE_BLOCKS, math.ceil(breadth / BLOCK) + _SIDE_BLOCKS)
        columns = range(-_WEST_BLOCKS, int(length // BLOCK) + 6)
        places = [
            p
            for c in columns
            for r in self._rows
            for p in _places(self.ground, c, r, rng, crowding)
        ]
        self._span = len(columns) * BLOCK
        self._start = np.array([(p.x, p.y, 0) for p in places])
        self._speeds = np.array([p.speed for p in places])
        self.headings = np.array([p.heading for p in places])
        self.scales = rng.uniform(0.94, 1.06, len(places))
        self.shades = rng.uniform(0.88, 1.06, (len(places), 1)) + rng.normal(
            0, 0.015, (len(places), 3)
        )
        self.labels = np.array([self._cast(place, rng, cast, unknowns) for place in places])

    def park_aircraft(self, rng: np.random.Generator) -> None:
        """Add up to two to each open block."""
        spots = [
            (column * BLOCK + along, row * BLOCK + along, 0)
            for column in range(-_WEST_BLOCKS, self._span // BLOCK - _WEST_BLOCKS)
            for row in self._rows
            for along in (16, 32)
            if self.ground.is_open(column, row) and rng.random() < 0.7
        ]
        count = len(spots)
        self._start = np.vstack([self._start, spots + rng.uniform(-2, 2, (count, 3)) * (1, 1, 0)])
        self._speeds = np.append(self._speeds, np.zeros(count))
        self.headings = np.append(self.headings, rng.uniform(0, 2 * np.pi, count))
        self.scales = np.append(self.scales, rng.uniform(0.7, 1.1, count))
        self.shades = np.vstack([self.shades, rng.uniform(0.88, 1.06, (count, 1)).repeat(3, 1)])
        self.labels = np.append(self.labels, rng.choice(AIRCRAFT, count))

    @staticmethod
    def _cast(
        place: _Place, rng: np.random.Generator, cast: Sequence[str], unknowns: Sequence[str]
    ) -> str:
        pool = unknowns if unknowns and rng.random() < _UNKNOWN_SHARE else cast
        fitting = [label for label in pool if (class_of(label) == "person") == place.on_foot]
        return fitting[rng.integers(len(fitting))]

    def heights(self, xy: np.ndarray) -> np.ndarray:
        """Return the ground's z at (..., 2) places."""
        return self.hills.heights(xy) if self.hills else np.zeros(xy.shape[:-1])

    def positions(self, time: float) -> np.ndarray:
        """Return each object's place on the ground after `time` seconds."""
        west = -_WEST_BLOCKS * BLOCK
        positions = self._start.copy()
        positions[:, 0] = (positions[:, 0] + self._speeds * time - west) % self._span + west
        positions[:, 2] = self.heights(positions[:, :2])
        return positions
