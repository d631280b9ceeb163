"""The alert step: which tracks alert now, and what becomes known of earlier alerts."""

from __future__ import annotations

import math
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uav_detector.alerting.alert import Alert
from uav_detector.alerting.duplicates import UNDECIDED, earlier_alert
from uav_detector.alerting.rules import RULES, of_classes
from uav_detector.alerting.settings import AlertSettings
from uav_detector.alerting.store import AlertStore
from uav_detector.alerting.zones import Zones
from uav_detector.core import boxes
from uav_detector.core.detections import Detections
from uav_detector.core.labels import UNKNOWN, class_of, is_unknown, subclass_of
from uav_detector.core.settings import listed
from uav_detector.geolocation.camera_pose import CameraPose
from uav_detector.recognition.clusters import Clusters, numbered
from uav_detector.tracking.table import TrackTable, of_objects

_MOVED = 10.0  # metres after which the sinks hear of an alert's place again


class Origin(NamedTuple):
    """The frame that alerts are raised in."""

    stamp: int
    frame_id: str
    camera_pose: CameraPose | None
    similar: float  # as `EmbedderInfo` has it


def raise_alerts(
    tracks: TrackTable,
    slots: np.ndarray,
    objects: Detections,
    origin: Origin,
    settings: AlertSettings,
    store: AlertStore,
    zones: Zones,
) -> list[Alert]:
    """Add to the store, and return, an alert for each new object that a rule wants."""
    rows = np.flatnonzero(of_objects(tracks.confirmed & (tracks.alerts == 0), slots))
    wanted = np.any([rule(tracks, slots[rows], settings) for rule in RULES], axis=0)
    if listed(settings.alert_classes):
        wanted &= of_classes(tracks, slots[rows], settings.alert_classes)
    rows = rows[wanted]
    rows = rows[zones.allow(objects.positions[rows], origin.camera_pose)]
    raised = []
    for row in rows.tolist():
        slot = slots[row]
        earlier = earlier_alert(tracks, slot, store, origin.similar)
        if earlier != UNDECIDED:
            tracks.alerts[slot] = earlier or tracks.ids[slot]
        if not earlier:
            raised.append(_new_alert(tracks, slot, objects, row, origin))
            store.remember(raised[-1])
    return raised


def _new_alert(
    tracks: TrackTable, slot: int, objects: Detections, row: int, origin: Origin
) -> Alert:
    alert = Alert(
        track=int(tracks.ids[slot]),
        label=str(objects.labels[row]),
        class_name=str(tracks.class_names[slot]),
        score=float(objects.scores[row]),
        stamp=origin.stamp,
        box=objects.boxes[row].tolist(),
        appearance=tracks.embeddings[slot].tolist(),
        frame_id=origin.frame_id,
        raised=time.monotonic(),
    )
    _place(alert, objects, row, origin, int(tracks.seen[slot]))
    return alert


def _place(alert: Alert, objects: Detections, row: int, origin: Origin, now: int) -> bool:
    """Move an alert to where its object is, and tell whether the sinks should hear of that."""
    if not origin.camera_pose or np.isnan(objects.positions[row, 0]):
        return False
    place = objects.positions[row].tolist()
    degrees = origin.camera_pose.latitude_longitude(place)
    if alert.latitude_longitude and not degrees:  # the fix is out; keep the last whole place
        return False
    alert.covariance = objects.covariances[row].ravel().tolist()
    error = alert.error_m or 0.0
    news = not alert.sent_position or math.dist(alert.sent_position, place) > _MOVED
    news = news or error < alert.sent_error / 2
    if news := news or bool(degrees and not alert.latitude_longitude):
        alert.sent_position, alert.sent_error = place, error
    if not alert.position:
        alert.position, alert.first_seen = place, now
    alert.last_position, alert.latitude_longitude = place, degrees
    alert.last_seen, alert.last_stamp, alert.placed = now, origin.stamp, time.monotonic()
    return news


def number_earlier_alerts(store: AlertStore, clusters: Clusters, dimensions: int) -> None:
    """Give a cluster's number to its first member too, which may have left the picture."""
    for alert in store.recent.values():
        if subclass_of(alert.label) == UNKNOWN and len(alert.appearance) == dimensions:
            appearance = np.array(alert.appearance, np.float32)
            number = clusters.number_near(class_of(alert.label), appearance)
            alert.label = numbered(alert.label, number)


def follow_alerts(
    tracks: TrackTable, slots: np.ndarray, objects: Detections, origin: Origin, store: AlertStore
) -> tuple[Detections, list[Alert]]:
    """Keep alerts up to date with their objects, and give those the operator's names.

    Also return the alerts that have gained a place or a far surer one, or moved far.
    """
    labels, moved = objects.labels.tolist(), []
    cut = boxes.at_edge(objects.boxes, objects.frame.size_wh)  # such a box's centre is off
    for row in np.flatnonzero(of_objects(tracks.alerts, slots)).tolist():
        slot = slots[row]
        if alert := store.by_track.get(int(tracks.alerts[slot])):
            better = not (cut[row] and alert.position)
            if better and _place(alert, objects, row, origin, int(tracks.seen[slot])):
                moved.append(alert)
            if alert.name:
                labels[row] = alert.name
            elif is_unknown(labels[row]):
                alert.label = labels[row]
    return replace(objects, labels=np.array(labels, str)), moved
