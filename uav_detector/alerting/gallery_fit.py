"""Telling a flood of alerts that a wrong gallery causes from a real one."""

from __future__ import annotations

import logging

import numpy as np

from uav_detector.tracking.table import TrackTable, of_objects

_MISFIT_COUNT, _MISFIT_SHARE = 20, 0.5  # of the confirmed tracks in view that are unknown
_log = logging.getLogger(__name__)


class GalleryFit:
    """`misfit` says whether most of what is in view is unknown. The log says so once."""

    def __init__(self) -> None:
        self.misfit = self._warned = False

    def check(self, tracks: TrackTable, slots: np.ndarray) -> None:
        """Take a frame's tracks."""
        unknown = tracks.unknown[slots[of_objects(tracks.confirmed & tracks.legible, slots)]]
        self.misfit = unknown.sum() >= max(_MISFIT_COUNT, _MISFIT_SHARE * len(unknown))
        if self.misfit and not self._warned:
            self._warned = True
            _log.warning(
                "The gallery does not fit this scene: %d of %d objects are unknown. "
                "Enrol examples from this light, height and camera",
                unknown.sum(),
                len(unknown),
            )
