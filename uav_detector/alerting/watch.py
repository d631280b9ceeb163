"""The third stage for footage: labels that settle over tracks, ground positions and alerts."""

from __future__ import annotations

import logging
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uav_detector.alerting.settings import WatchSettings
from uav_detector.alerting.store import Alert, Alerts
from uav_detector.core import boxes
from uav_detector.core.clock import Clock
from uav_detector.core.detections import Detections
from uav_detector.core.errors import UserError
from uav_detector.core.labels import UNKNOWN, class_of, is_unknown, subclass_of
from uav_detector.core.settings import listed
from uav_detector.geolocation.camera_pose import CameraPose
from uav_detector.geolocation.pose_buffer import PoseBuffer
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.recognition.classifier import Classification, Classifier
from uav_detector.recognition.clusters import ClassClusters
from uav_detector.tracking.smoothing import Evidence
from uav_detector.tracking.tracker import CAPACITY, Tracker

_MISFIT_COUNT, _MISFIT_SHARE = 20, 0.5  # of the tracks in view that are unknown
_log = logging.getLogger(__name__)


class Scene(NamedTuple):
    """What came of one frame."""

    objects: Detections
    alerts: list[Alert]  # those raised by it
    camera_pose: CameraPose | None = None
    alerted: np.ndarray = np.empty(0, np.int64)  # for each object, the track of its alert, or 0


class Watch:
    """Keeps all that lasts from frame to frame."""

    def __init__(
        self, classifier: Classifier, settings: WatchSettings, ground: GroundSettings
    ) -> None:
        self.classifier, self.pose_buffer = classifier, PoseBuffer(ground)
        self.tracker, self.alerts, self.clock = Tracker(), Alerts(), Clock()
        self._evidence = Evidence()
        self._groups = np.zeros(CAPACITY, np.int64)  # -1 for a track that is alone in its group
        self.misfit = self._warned = False  # whether most of what is in view is unknown
        self.settings = settings
        self.configure(settings)

    def configure(self, settings: WatchSettings) -> None:
        """Take new settings. A misspelt name would silence alerts, so it is refused."""
        labels = self.classifier.labels
        classes = {*map(class_of, labels), *self.classifier.info.classes}
        _check("alert_on", settings.alert_on, {*labels, *map(subclass_of, labels)})
        _check("alert_classes", settings.alert_classes, classes)
        self.settings = settings

    def restart(self) -> None:
        """Forget tracks and alerts, as when a bag starts again. No id is used twice."""
        self.tracker, self.alerts = Tracker(self.tracker.last_id), Alerts()
        self.clock = Clock()

    def __call__(self, objects: Detections, stamp: int) -> Scene:
        """Take the next frame's objects."""
        said = self.classifier.judge(objects)
        now = self.clock.advance(stamp)
        camera_pose = self.pose_buffer.camera_pose(stamp, objects.frame.size_wh)
        if camera_pose:
            positions, covariances = camera_pose.locate(boxes.centres(objects.boxes))
            objects = replace(objects, positions=positions, covariances=covariances)
        if not self.settings.tracking:
            return Scene(self.classifier(objects), [], camera_pose)

        slots = self.tracker(objects, now, self.settings.track_lifetime)
        objects = self._settle(objects, slots, said)
        raised = self._alert(objects, slots, stamp)
        for alert in raised:
            if camera_pose and alert.position:
                alert.latitude_longitude = camera_pose.latitude_longitude(alert.position)
        if raised:
            self._number_earlier_alerts()
        alerts = np.isin(objects.tracks, [alert.track for alert in raised])
        alerted = np.where(slots >= 0, self.alerts.of_slot[slots], 0)
        objects = self._follow_alerts(replace(objects, alerts=alerts), alerted)
        return Scene(objects, raised, camera_pose, alerted)

    def _settle(self, objects: Detections, slots: np.ndarray, said: Classification) -> Detections:
        rows = np.flatnonzero(slots >= 0)
        live = slots[rows]
        born = live[self.tracker.hits[live] == 1]
        self._evidence.clear(born)
        self._groups[born] = self.alerts.of_slot[born] = 0
        own = Classification(*(column[rows] for column in said))
        settled = self._evidence.add(live, objects.take(rows), own, self.clock.interval)
        order = np.where(slots >= 0, np.cumsum(slots >= 0) - 1, len(rows) + np.arange(len(slots)))
        said = Classification(*(np.concatenate(pair)[order] for pair in zip(settled, said)))

        def group(row: int, groups: ClassClusters) -> int | None:
            slot = slots[row]
            if slot < 0 or not self._is_ripe(slot):
                return None
            if self._groups[slot] <= 0:  # a track joins once, and then waits for its like
                ask = groups.number_near if self._groups[slot] else groups
                self._groups[slot] = ask(self.tracker.appearances[slot]) or -1
            return max(int(self._groups[slot]), 0) or None

        tracks = np.where(slots >= 0, self.tracker.ids[slots], 0)
        return self.classifier.label(replace(objects, tracks=tracks), said, group)

    def _is_ripe(self, slots: np.ndarray) -> np.ndarray:
        return self._evidence.seconds[slots] >= self.settings.alert_seconds - 1e-6

    def _alert(self, objects: Detections, slots: np.ndarray, stamp: int) -> list[Alert]:
        settings = self.settings
        ripe = (slots >= 0) & self._is_ripe(slots)
        self._check_fit(objects.novelty[ripe] > 0.5)
        due = objects.novelty > settings.alert_novelty
        wanted, classes = listed(settings.alert_on), listed(settings.alert_classes)
        if wanted:
            known = [n for n in self.classifier.labels if {n, subclass_of(n)} & set(wanted)]
            due |= np.isin(objects.labels, known)
        due &= self._evidence.scores[slots] >= settings.alert_score
        raised = []
        for row in np.flatnonzero(due & ripe & (self.alerts.of_slot[slots] == 0)).tolist():
            label = str(objects.labels[row])
            head = self.classifier.info.classes[objects.classes[row]]
            kind = class_of(label) if subclass_of(label) else head
            if classes and kind not in classes:
                continue
            if alert := self.alerts.raise_for(objects, row, slots[row], self.tracker, stamp, kind):
                raised.append(alert)
        return raised

    def _number_earlier_alerts(self) -> None:
        """Give a group's number to its first member too, which may have left the picture."""
        for alert in self.alerts.by_track.values():
            groups = self.classifier.groups.get(alert.kind)
            if groups and subclass_of(alert.label) == UNKNOWN:
                number = groups.number_near(np.array(alert.look, np.float32))
                alert.label += f"-{number}" if number else ""

    def _check_fit(self, unknown: np.ndarray) -> None:
        self.misfit = unknown.sum() >= max(_MISFIT_COUNT, _MISFIT_SHARE * len(unknown))
        if self.misfit and not self._warned:
            self._warned = True
            _log.warning(
                "The gallery does not fit this scene: %d of %d objects are unknown. "
                "Enrol examples from this light, height and camera",
                unknown.sum(),
                len(unknown),
            )

    def _follow_alerts(self, objects: Detections, alerted: np.ndarray) -> Detections:
        """Keep alerts up to date with their objects, and give those the operator's names."""
        labels = objects.labels.tolist()
        for row in np.flatnonzero(alerted).tolist():
            if alert := self.alerts.by_track.get(int(alerted[row])):
                if not np.isnan(objects.positions[row, 0]):
                    alert.last_position = objects.positions[row].tolist()
                    alert.last_seen = self.clock.now
                if alert.name:
                    labels[row] = alert.name
                elif is_unknown(labels[row]):
                    alert.label = labels[row]
        return replace(objects, labels=np.array(labels, str))


def _check(setting: str, text: str, choices: Collection[str]) -> None:
    for name in set(listed(text)).difference(choices):
        raise UserError(f"{setting} names {name!r}; choose from {', '.join(sorted(choices))}")
