"""The terrain for each frame: flat, or an elevation file that is tied to the take-off point."""

from __future__ import annotations

import logging
import math
from pathlib import Path

import numpy as np

from uav_detector.geolocation.globe import Anchor
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.geolocation.terrain import ElevationTerrain, FlatTerrain, Terrain

_CEILING = 120.0  # metres above the ground that drones may fly at
_BASELINE = 100.0  # metres over which the file's projection is taken as linear
_ON_THE_GROUND = 3.0  # metres up to which a drone is taken to be at its take-off point
# Where a drone that is first seen in the air may have taken off: a spiral out to 500 m.
_NEARBY = (
    np.exp(2.4j * np.arange(200)).view(float).reshape(-1, 2) * np.linspace(0, 500, 200)[:, None]
)
_log = logging.getLogger(__name__)


class Ground:
    """Reads the elevation file, if the settings name one.

    Attributes:
        fault: Why the file did not serve for the latest frame. Each cause is logged once.
        start_height: The drone's height at the origin of the pose's frame, if it was in the air.

    """

    def __init__(self, settings: GroundSettings) -> None:
        self.fault, self.start_height = "", 0.0
        self._said, self._file = {""}, None
        if settings.terrain:
            from uav_detector.geolocation.elevation_file import read_elevation

            self._file = read_elevation(Path(settings.terrain).expanduser())

    def terrain(
        self, settings: GroundSettings, camera: np.ndarray, anchor: Anchor | None
    ) -> Terrain:
        """Return the ground under a camera at this position."""
        given = settings.take_off_degrees
        take_off = anchor.place(*given) if anchor and given else np.zeros(2)
        above = camera[2] - settings.ground_height
        relief = max(above, _CEILING - above)
        flat = FlatTerrain(settings.ground_height, take_off, settings.ground_slope, relief)
        found, self.fault = self._surveyed(settings, camera, anchor, flat)
        self.say(self.fault and f"The ground is taken as flat: {self.fault}")
        return found

    def say(self, warning: str) -> None:
        """Log a warning, unless that has been done."""
        if warning not in self._said:
            self._said.add(warning)
            _log.warning("%s", warning)

    def _surveyed(
        self, settings: GroundSettings, camera: np.ndarray, anchor: Anchor | None, flat: FlatTerrain
    ) -> tuple[Terrain, str]:
        if self._file is None:
            return flat, ""
        if anchor is None:
            return flat, f"there is no satellite fix by which to place {self._file.name}"
        corners = camera[:2] + _BASELINE * np.eye(3, 2)
        cells = self._file.cells(anchor.degrees(corners))
        linear = (cells[:2] - cells[2]).T / _BASELINE
        to_cell = np.column_stack([linear, cells[2] - linear @ camera[:2]])
        terrain = ElevationTerrain(self._file.grid, to_cell, 0.0, settings.terrain_error, flat)
        datum, below = terrain.surveyed(np.array([flat.known_at, camera[:2]])).tolist()
        if math.isnan(datum):
            return flat, f"{self._file.name} has no height at the take-off point"
        error = settings.terrain_error
        if abs(self.start_height) > _ON_THE_GROUND and not settings.take_off:
            error = math.hypot(error, np.nanmean((terrain.surveyed(_NEARBY) - datum) ** 2) ** 0.5)
            self.say(
                "The footage starts in the air, so the take-off point is taken to lie under its "
                "first frame, and the errors are wider; give --take-off LATITUDE,LONGITUDE"
            )
        terrain = terrain._replace(offset=settings.ground_height - datum, error=error)
        if math.isnan(below):
            return terrain, f"{self._file.name} has no height under the drone"
        under = flat._replace(level=below + terrain.offset, known_at=camera[:2], error=error)
        return terrain._replace(elsewhere=under), ""
