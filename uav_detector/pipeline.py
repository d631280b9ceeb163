"""A frame's whole way, from the camera's picture to alerts.

detect -> suppress -> match -> locate -> track -> smooth -> cluster -> alert -> sinks
`-- Pipeline.find -'  `---------------------- Analyser ---------------------------'
"""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from uav_detector.alerting.gallery_fit import GalleryFit
from uav_detector.alerting.raising import Origin, follow_alerts, number_earlier_alerts, raise_alerts
from uav_detector.alerting.settings import AlertSettings
from uav_detector.alerting.sinks import AlertSink
from uav_detector.alerting.store import AlertStore
from uav_detector.core import frames
from uav_detector.core.clock import SECOND, Clock
from uav_detector.core.detections import Detections
from uav_detector.core.errors import UserError
from uav_detector.core.frame import Frame
from uav_detector.detection.detector import Detector
from uav_detector.detection.nms import suppress
from uav_detector.engines.choice import open_engine
from uav_detector.frame_result import FrameResult
from uav_detector.geolocation.camera_pose import locate
from uav_detector.geolocation.pose_buffer import PoseBuffer
from uav_detector.messages.navigation import feed_frame
from uav_detector.recognition.classifier import Classifier
from uav_detector.recognition.clusters import Clusters
from uav_detector.recognition.loading import load_classifier, model_for
from uav_detector.settings import PipelineSettings
from uav_detector.tracking.clustering import cluster
from uav_detector.tracking.smoothing import smooth
from uav_detector.tracking.table import TrackTable, of_objects
from uav_detector.tracking.tracker import Tracker


class Analyser:
    """All that follows NMS, which on the drone is `classifier_node`."""

    def __init__(self, classifier: Classifier, settings: PipelineSettings) -> None:
        self.classifier, self.clusters = classifier, Clusters()
        self.pose_buffer, self.clock = PoseBuffer(settings.ground), Clock()
        self.tracks, self._tracker, self.tracking = TrackTable(), Tracker(), settings.tracking
        self.store, self.gallery_fit = AlertStore(), GalleryFit()
        self.configure_alerts(settings.alerts)

    def __call__(self, objects: Detections, stamp: int | None, frame_id: str = "") -> FrameResult:
        """Take the next frame's objects or, without a stamp, a still's."""
        tracks, alerting, store = self.tracks, self.alert_settings, self.store
        # match
        classified = self.classifier.classify(objects)
        # locate
        camera_pose = self.pose_buffer.camera_pose(stamp, objects.frame.size_wh)
        objects = locate(objects, camera_pose)
        now = self.clock.now if stamp is None else self.clock.advance(stamp)
        if stamp is None or not self.tracking.tracking:
            objects = self.clusters.number_each(self.classifier.label(objects, classified))
            return FrameResult(objects, [], camera_pose)
        # track
        slots = self._tracker(tracks, objects, now, self.tracking.track_lifetime)
        objects = replace(objects, tracks=of_objects(tracks.ids, slots))
        # smooth
        interval, confirmation = self.clock.interval, alerting.alert_seconds
        classified = smooth(tracks, slots, objects, classified, interval, confirmation)
        objects = self.classifier.label(objects, classified)
        # cluster
        objects = cluster(tracks, slots, objects, self.clusters)
        # alert
        self.gallery_fit.check(tracks, slots)
        origin = Origin(stamp, frame_id, camera_pose, self.classifier.info.classes)
        if raised := raise_alerts(tracks, slots, objects, origin, alerting, store):
            number_earlier_alerts(store, self.clusters)
            objects = replace(objects, alerts=np.isin(objects.tracks, [a.track for a in raised]))
        objects = follow_alerts(tracks, slots, objects, store)
        # sinks
        store.send(raised, new=True)
        return FrameResult(objects, raised, camera_pose, of_objects(tracks.alerts, slots))

    def configure_alerts(self, settings: AlertSettings) -> None:
        """Take new settings, or refuse them."""
        settings.check_names(self.classifier.labels, self.classifier.info.classes)
        self.alert_settings = settings

    def restart(self) -> None:
        """Forget tracks and alerts, as when a bag starts again. No id is used twice."""
        self.tracks, self._tracker, self.clock = TrackTable(self.tracks.last_id), Tracker(), Clock()
        self.store.clear()


class Pipeline:
    """What the three nodes do between them, in one process. Make one with `load`.

    It follows one camera, from one thread. As a context manager it closes itself.

    Attributes:
        sinks: A list of `AlertSink`s, each of which gets every alert as it is raised.

    Example:
        >>> with Pipeline.load(model="adcsp-nano") as pipeline:
        ...     results = [pipeline(frame) for frame in open_source("flight.mp4")]

    """

    def __init__(
        self, detector: Detector, classifier: Classifier, settings: PipelineSettings
    ) -> None:
        self.detector, self.settings = detector, settings
        self.analyser = Analyser(classifier, settings)
        self._fixed: Collection[str] = ()  # the parameters that the user gave
        self.sinks: list[AlertSink] = self.analyser.store.sinks

    def find(self, image: np.ndarray, moving: bool) -> Detections:
        """Return a BGR frame's objects, not yet labelled: the first two nodes' work."""
        candidates = self.detector(image, moving)
        with self.detector.stopwatch("nms"):
            return suppress(candidates, self.settings.nms)

    def process(self, image: np.ndarray, stamp: int | None = None) -> FrameResult:
        """Take a decoded frame with its stamp in nanoseconds, or a still without one."""
        with self.detector.stopwatch("total"):
            objects = self.find(image, moving=stamp is not None)
            with self.detector.stopwatch("labels_and_tracks"):
                return self.analyser(objects, stamp)

    @classmethod
    def load(cls, **parameters: Any) -> Pipeline:
        """Load a model and a gallery.

        Args:
            **parameters: Those of `config/parameters.yaml` that bear on results, such as `model`,
                `gallery`, `min_score` and `alert_on`. The others keep their defaults.

        Returns:
            A pipeline that has seen no frame.

        Raises:
            UserError: A parameter's name or value is wrong, or a file is missing or damaged.
            EngineError: The runtime cannot load the model.

        Example:
            >>> pipeline = Pipeline.load(model="adcsp-nano", alert_on="truck", min_score=0.4)

        """
        return cls.open(PipelineSettings.of(parameters), parameters.keys())

    @classmethod
    def open(cls, settings: PipelineSettings, given: Collection[str] = ()) -> Pipeline:
        """Do what `load` does for grouped settings. `given` names those that the user chose."""
        settings = replace(settings, model=model_for(settings.classifier, settings.model))
        classifier = load_classifier(settings.classifier, settings.model)
        settings.alerts.check_names(classifier.labels, classifier.info.classes)
        pipeline = cls(
            Detector(open_engine(settings.model), settings.detector), classifier, settings
        )
        pipeline._fixed = given
        return pipeline

    def take_inputs(self, frame: Frame) -> None:
        """Note a bag's poses, and how its camera sat unless the user has said otherwise."""
        feed_frame(self.analyser.pose_buffer, frame, self.settings.ground, self._fixed)

    def __call__(self, frame: Frame | np.ndarray, stamp: float | None = None) -> FrameResult:
        """Take the next frame.

        Args:
            frame: One from `open_source`, which brings its stamp and a bag's poses; or a picture
                as a (height, width, 3) uint8 array in BGR.
            stamp: An array's time in seconds. Without one it is a still, which is labelled but is
                not tracked and raises no alert.

        Returns:
            The frame's detections, and the alerts that it raises.

        Raises:
            BadFrameError: The frame is unreadable or no such array. Later frames can follow.
            UserError: The stamp is not finite, or is given with a `Frame`.
            EngineError: The runtime has failed.

        Example:
            >>> result = pipeline(cv2.imread("picture.jpg"), stamp=0.1)

        """
        if stamp is not None and (isinstance(frame, Frame) or not math.isfinite(stamp)):
            raise UserError(f"stamp is {stamp}; give seconds with an array, and none with a Frame")
        if isinstance(frame, Frame):
            self.take_inputs(frame)
            return self.process(frame.load(), frame.stamp)
        return self.process(frames.checked(frame), None if stamp is None else round(stamp * SECOND))

    def restart(self) -> None:
        """Forget tracks and alerts, before another flight. No track's id is used twice."""
        self.analyser.restart()

    def close(self) -> None:
        """Free the runtime's memory. The pipeline takes no frame after this."""
        self.detector.engine.close()

    def __enter__(self) -> Pipeline:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
