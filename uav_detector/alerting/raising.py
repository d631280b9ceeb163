"""The alert step: which tracks alert now, and what becomes known of earlier alerts."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uav_detector.alerting.alert import Alert
from uav_detector.alerting.duplicates import UNDECIDED, earlier_alert
from uav_detector.alerting.rules import RULES
from uav_detector.alerting.settings import AlertSettings
from uav_detector.alerting.store import AlertStore
from uav_detector.core.detections import Detections
from uav_detector.core.labels import UNKNOWN, class_of, is_unknown, subclass_of
from uav_detector.core.settings import listed
from uav_detector.geolocation.camera_pose import CameraPose
from uav_detector.recognition.clusters import Clusters, numbered
from uav_detector.tracking.table import TrackTable, of_objects


class Origin(NamedTuple):
    """The frame that alerts are raised in."""

    stamp: int
    frame_id: str
    camera_pose: CameraPose | None
    class_names: tuple[str, ...]  # the model's


def raise_alerts(
    tracks: TrackTable,
    slots: np.ndarray,
    objects: Detections,
    origin: Origin,
    settings: AlertSettings,
    store: AlertStore,
) -> list[Alert]:
    """Add to the store, and return, an alert for each new object that a rule wants."""
    ready = tracks.confirmed & (tracks.scores >= settings.alert_score) & (tracks.alerts == 0)
    rows = np.flatnonzero(of_objects(ready, slots))
    wanted = np.any([rule(tracks, slots[rows], settings) for rule in RULES], axis=0)
    classes, raised = listed(settings.alert_classes), []
    for row in rows[wanted].tolist():
        slot, label = slots[row], str(objects.labels[row])
        name = class_of(label) if subclass_of(label) else origin.class_names[tracks.classes[slot]]
        if classes and name not in classes:
            continue
        earlier = earlier_alert(tracks, slot, name, store)
        if earlier != UNDECIDED:
            tracks.alerts[slot] = earlier or tracks.ids[slot]
        if not earlier:
            raised.append(_new_alert(tracks, slot, objects, row, name, origin))
            store.remember(raised[-1])
    return raised


def _new_alert(
    tracks: TrackTable, slot: int, objects: Detections, row: int, class_name: str, origin: Origin
) -> Alert:
    alert = Alert(
        track=int(tracks.ids[slot]),
        label=str(objects.labels[row]),
        class_name=class_name,
        score=float(objects.scores[row]),
        stamp=origin.stamp,
        box=objects.boxes[row].tolist(),
        appearance=tracks.appearances[slot].tolist(),
        frame_id=origin.frame_id,
        raised=time.monotonic(),
        first_seen=int(tracks.seen[slot]),
        last_seen=int(tracks.seen[slot]),
    )
    if origin.camera_pose and not np.isnan(tracks.positions[slot]).any():
        alert.position = alert.last_position = position = tracks.positions[slot].tolist()
        alert.covariance = objects.covariances[row].ravel().tolist()
        alert.latitude_longitude = origin.camera_pose.latitude_longitude(position)
    return alert


def number_earlier_alerts(store: AlertStore, clusters: Clusters) -> None:
    """Give a cluster's number to its first member too, which may have left the picture."""
    for alert in store.by_track.values():
        if subclass_of(alert.label) == UNKNOWN:
            appearance = np.array(alert.appearance, np.float32)
            alert.label = numbered(alert.label, clusters[alert.class_name].number_near(appearance))


def follow_alerts(
    tracks: TrackTable, slots: np.ndarray, objects: Detections, store: AlertStore
) -> Detections:
    """Keep alerts up to date with their objects, and give those the operator's names."""
    labels = objects.labels.tolist()
    for row in np.flatnonzero(of_objects(tracks.alerts, slots)).tolist():
        slot = slots[row]
        if alert := store.by_track.get(int(tracks.alerts[slot])):
            if not np.isnan(tracks.positions[slot, 0]):
                alert.last_position = tracks.positions[slot].tolist()
                alert.last_seen = int(tracks.seen[slot])
            if alert.name:
                labels[row] = alert.name
            elif is_unknown(labels[row]):
                alert.label = labels[row]
    return replace(objects, labels=np.array(labels, str))
