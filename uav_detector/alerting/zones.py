"""Where objects may alert."""

from __future__ import annotations

import logging
from pathlib import Path

import numpy as np

from uav_detector.alerting.settings import AlertSettings
from uav_detector.geolocation.camera_pose import CameraPose

_UNPLACED = "objects have no latitude and longitude, so they alert whatever the zones"
_log = logging.getLogger(__name__)


class Zones:
    """Reads the files that the settings name.

    Attributes:
        fault: Why the zones did not serve for the latest frame. Each cause is logged once.

    """

    def __init__(self, settings: AlertSettings) -> None:
        self.fault, self._said = "", {""}
        self._areas = {}  # by whether objects in them alert
        for alerts, file in ((True, settings.include_zones), (False, settings.exclude_zones)):
            if file:
                from uav_detector.geolocation.area_file import Area

                self._areas[alerts] = Area(Path(file).expanduser())

    def allow(self, positions: np.ndarray, camera_pose: CameraPose | None) -> np.ndarray:
        """Tell which of (N, 3) positions may alert. One that is not known may."""
        allowed, anchor = np.ones(len(positions), bool), camera_pose and camera_pose.anchor
        self.fault = ""
        for alerts, area in self._areas.items():
            if not anchor:
                self.fault = _UNPLACED
                break
            allowed &= area.holds(anchor.degrees(positions[:, :2])) == alerts
            if not area.is_near(anchor.latitude, anchor.longitude):
                self.fault = f"every zone of {area.name} is over 50 km away; check its coordinates"
        if self.fault not in self._said and (anchor or len(positions)):
            self._said.add(self.fault)
            _log.warning("Zones: %s", self.fault)
        return allowed | np.isnan(positions[:, 0])
