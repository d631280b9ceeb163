"""`classifier_node`: `objects` and the position inputs in, `detections` and `alerts` out."""

from __future__ import annotations

import time
from functools import partial
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from uav_detector.alerting.settings import AlertSettings
from uav_detector.analyser import Analyser
from uav_detector.core.clock import SECOND
from uav_detector.core.shipped import model_path
from uav_detector.core.storage import sha256
from uav_detector.engines.settings import ModelSettings
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.messages import topics
from uav_detector.messages.common import stamp_of
from uav_detector.messages.crops import read_embeddings
from uav_detector.messages.detection_array import (
    DETECTION_ARRAY,
    Labelled,
    serialised_detection_array,
)
from uav_detector.messages.navigation import INPUTS, feed
from uav_detector.messages.notes import NOTE, from_note, to_note
from uav_detector.messages.operator import Sketch
from uav_detector.messages.table import TABLE, from_table
from uav_detector.recognition.loading import chosen_gallery, load_classifier, model_for
from uav_detector.recognition.settings import ClassifierSettings
from uav_detector.ros.flight import claim
from uav_detector.ros.health import ERROR, WARN, Health
from uav_detector.ros.operator.alert_manager import AlertManager
from uav_detector.ros.pose_input import PoseInput
from uav_detector.ros.runner import run
from uav_detector.ros.settings import NamingSettings
from uav_detector.ros.stage_node import RESULT_QOS, STAGE_QOS, StageNode, kept
from uav_detector.ros.types import TYPES
from uav_detector.settings import PipelineSettings
from uav_detector.tracking.settings import TrackingSettings

# Best-effort hears any publisher, MAVROS among them.
_INPUT_QOS = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
_SLOW = SECOND // 2  # between frames
_LOSS_SHOWN = 600.0  # seconds for which a damaged alert store is reported
_MOST_UNANSWERED = 30  # requests for crops in a row


class ClassifierNode(StageNode):
    """Matches objects against the gallery, tracks and locates them, and alerts."""

    def __init__(self) -> None:
        super().__init__("classifier_node")
        self._name_held = claim(self.get_name(), self.get_namespace())
        TYPES["vision_msgs/msg/Point2D"]  # refuses Foxy's vision_msgs, whose fields differ
        chosen = self.settings(ClassifierSettings)
        model = model_for(chosen, self.settings(ModelSettings))
        self._gallery = chosen_gallery(chosen, model)
        settings = PipelineSettings(
            tracking=self.settings(TrackingSettings, self._retrack),
            alerts=self.settings(AlertSettings, self._reconfigure),
            ground=self.settings(GroundSettings, self._remount),
        )
        classifier = load_classifier(chosen, model)
        self._analyser = Analyser(classifier, settings)
        self.get_logger().info(f"Matching against {self._gallery}")
        naming = self.settings(NamingSettings).naming
        own = self._gallery if chosen.gallery else None
        self._alerts = AlertManager(self, self._analyser, naming, own)
        self.command = self._alerts.answer
        self._detections = self.publisher(DETECTION_ARRAY, topics.DETECTIONS, RESULT_QOS)
        self._scene = self.publisher(NOTE, topics.SCENE, RESULT_QOS)
        for name, msgtype in INPUTS.items():
            take = partial(feed, self._analyser.pose_buffer, name)
            if name == "pose":
                PoseInput(self, take, _INPUT_QOS)
            else:
                self.listen(msgtype, name, take, _INPUT_QOS)
        self._info_latched = False
        self.every(1.0, self._follow_camera_info)
        self.listen(NOTE, topics.CROP_EMBEDDINGS, self._take_embeddings, RESULT_QOS)
        self.listen(TABLE, topics.OBJECTS, self._classify, STAGE_QOS)
        self._stamp_faults = self._unanswered = 0
        self._started = time.monotonic()
        self.announce(
            inputs={name: self.resolve_topic_name(name) for name in INPUTS},
            labels=self._analyser.classifier.labels,
            sha256={"model": sha256(model_path(model.model)), "gallery": sha256(self._gallery)},
        )

    def _follow_camera_info(self) -> None:
        """Also listen as a late joiner, once a driver is seen to latch its calibration."""
        name, pose_buffer = "camera_info", self._analyser.pose_buffer
        offers = (
            p.qos_profile for p in self.get_publishers_info_by_topic(self.resolve_topic_name(name))
        )
        if not self._info_latched and any(
            o.durability == DurabilityPolicy.TRANSIENT_LOCAL for o in offers
        ):
            self._info_latched = True
            self.listen(INPUTS[name], name, partial(feed, pose_buffer, name), kept(1))

    def _retrack(self, settings: TrackingSettings) -> None:
        self._analyser.tracking = settings

    def _reconfigure(self, settings: AlertSettings) -> None:
        self._analyser.configure_alerts(settings)

    def _remount(self, settings: GroundSettings) -> None:
        self._analyser.pose_buffer.settings = settings

    def _take_embeddings(self, message: Any) -> None:
        self._analyser.receive(read_embeddings(from_note(message)))
        self._unanswered = 0

    def _classify(self, message: Any) -> None:
        with self.meter.timing():
            objects, stamp = from_table(message), stamp_of(message)
            if self._analyser.clock.is_rewound(stamp) and self.get_parameter("use_sim_time").value:
                self.get_logger().info("The bag has started again; forgetting tracks and alerts")
                self._alerts.outbox.clear()
                self._analyser.restart()
            result = self._analyser(objects, stamp, message.header.frame_id)
            self._alerts.take(result)
            self._unanswered += bool(result.request and result.request.boxes)
            found = Labelled.of(result.detections)
            self._detections.publish(serialised_detection_array(message.header, found))
            if self._scene.get_subscription_count():
                self._scene.publish(to_note(TYPES, Sketch.of(result)._asdict()))
        self.note_age(message)

    def health(self) -> list[Health]:
        """See `StageNode.health`."""
        analyser, archive = self._analyser, self._alerts.outbox.archive
        pose_buffer, cot = analyser.pose_buffer, self._alerts.outbox.cot
        warnings = [
            archive.fault,
            time.monotonic() < self._started + _LOSS_SHOWN and archive.loss,
            analyser.gallery_fit.misfit and "the gallery does not fit this scene",
            analyser.clock.faults > self._stamp_faults + 1
            and "frames have zero or repeated stamps",
            analyser.clock.interval > _SLOW and "the frame rate is too low for timely alerts",
            pose_buffer.poses.heard
            and pose_buffer.fault
            and f"no ground positions: {pose_buffer.fault}",
            pose_buffer.ground.fault and f"the ground is taken as flat: {pose_buffer.ground.fault}",
            analyser.zones.fault,
            cot and cot.fault,
        ]
        self._stamp_faults = analyser.clock.faults
        blind = [Health(ERROR, "the detector embeds no crop")] * (
            self._unanswered > _MOST_UNANSWERED
        )
        return [*super().health(), *blind, *(Health(WARN, str(text)) for text in warnings if text)]

    def values(self) -> dict[str, Any]:
        """See `StageNode.values`."""
        return {
            **super().values(),
            "gallery": self._gallery,
            "tracks": int((self._analyser.tracks.ids > 0).sum()),
            "alerts": self._analyser.store.count,
            "alert_store": self._alerts.outbox.archive.fault
            or self._alerts.outbox.archive.loss
            or "whole",
            "ground_positions": self._analyser.pose_buffer.fault or "yes",
        }

    def destroy_node(self) -> None:
        """Let a gallery that is being saved finish."""
        self._alerts.close()
        super().destroy_node()


def main() -> None:
    """Run the node."""
    run(ClassifierNode)


if __name__ == "__main__":
    main()
