"""What alerts. A rule says, for each slot of the track table, whether it wants an alert."""

from __future__ import annotations

import numpy as np

from uav_detector.alerting.settings import AlertSettings
from uav_detector.core.labels import subclass_of
from uav_detector.core.settings import listed
from uav_detector.recognition.classifier import novelty_of
from uav_detector.tracking.table import TrackTable


def unknown_object(tracks: TrackTable, slots: np.ndarray, settings: AlertSettings) -> np.ndarray:
    """Want what is clearly none of the gallery's sub-classes."""
    return novelty_of(tracks.margins[slots]) > settings.alert_novelty


def named_subclass(tracks: TrackTable, slots: np.ndarray, settings: AlertSettings) -> np.ndarray:
    """Want the known sub-classes that `alert_on` lists."""
    if not (wanted := set(listed(settings.alert_on))):
        return np.zeros(len(slots), bool)
    named = [not wanted.isdisjoint((name, subclass_of(name))) for name in tracks.nearest[slots]]
    return np.array(named, bool) & (tracks.margins[slots] <= 0)


RULES = (unknown_object, named_subclass)
