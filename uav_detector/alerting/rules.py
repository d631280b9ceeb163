"""What alerts. A rule says, for each of the confirmed tracks, whether it wants an alert."""

from __future__ import annotations

import numpy as np

from uav_detector.alerting.settings import AlertSettings
from uav_detector.core.labels import subclass_of
from uav_detector.core.settings import listed
from uav_detector.tracking.table import TrackTable


def of_classes(tracks: TrackTable, slots: np.ndarray, names: str) -> np.ndarray:
    """Tell which tracks are of the listed classes, by the detector's word or the gallery's."""
    wanted, called = set(listed(names)), zip(tracks.head_names[slots], tracks.class_names[slots])
    return np.array([not wanted.isdisjoint(both) for both in called], bool)


def unknown_object(tracks: TrackTable, slots: np.ndarray, settings: AlertSettings) -> np.ndarray:  # noqa: ARG001
    """Want what is none of the gallery's sub-classes."""
    return tracks.unknown[slots]


def any_of_class(tracks: TrackTable, slots: np.ndarray, settings: AlertSettings) -> np.ndarray:
    """Want every object of the classes that `alert_on` lists, at any size."""
    return of_classes(tracks, slots, settings.alert_on)


def named_subclass(tracks: TrackTable, slots: np.ndarray, settings: AlertSettings) -> np.ndarray:
    """Want the known sub-classes that `alert_on` lists."""
    named = tracks.legible[slots] & (tracks.margins[slots] <= 0)
    if not (wanted := set(listed(settings.alert_on))):
        return np.zeros(len(slots), bool)
    names = tracks.nearest[slots[named]]
    named[named] = [not wanted.isdisjoint((name, subclass_of(name))) for name in names]
    return named


RULES = (unknown_object, any_of_class, named_subclass)
