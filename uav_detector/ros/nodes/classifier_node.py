"""`classifier_node`: `objects` and the position inputs in, `detections` and `alerts` out."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from uav_detector.alerting.settings import AlertSettings
from uav_detector.core.clock import SECOND
from uav_detector.core.shipped import model_path
from uav_detector.core.storage import sha256
from uav_detector.engines.settings import ModelSettings
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.messages import topics
from uav_detector.messages.common import stamp_of
from uav_detector.messages.detection_array import DETECTION_ARRAY, Labelled, to_detection_array
from uav_detector.messages.navigation import INPUTS, feed
from uav_detector.messages.notes import NOTE, to_note
from uav_detector.messages.operator import Sketch
from uav_detector.messages.table import TABLE, from_table
from uav_detector.pipeline import Analyser
from uav_detector.recognition.loading import flight_galleries, load_classifier, model_for
from uav_detector.recognition.settings import ClassifierSettings
from uav_detector.ros.health import WARN, Health
from uav_detector.ros.operator.alert_manager import AlertManager
from uav_detector.ros.pose_input import PoseInput
from uav_detector.ros.runner import RESULT_QOS, STAGE_QOS, StageNode, run
from uav_detector.ros.settings import NamingSettings
from uav_detector.ros.types import TYPES
from uav_detector.settings import PipelineSettings
from uav_detector.tracking.settings import TrackingSettings

# Best-effort hears any publisher, MAVROS among them.
_INPUT_QOS = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
_SLOW = SECOND // 2  # between frames


class ClassifierNode(StageNode):
    """Matches objects against the gallery, tracks and locates them, and alerts."""

    def __init__(self) -> None:
        super().__init__("classifier_node")
        TYPES["vision_msgs/msg/Point2D"]  # refuses Foxy's vision_msgs, whose fields differ
        chosen = self.settings(ClassifierSettings)
        model = model_for(chosen, self.settings(ModelSettings))
        self._gallery, own = flight_galleries(chosen, model)
        settings = PipelineSettings(
            tracking=self.settings(TrackingSettings, self._retrack),
            alerts=self.settings(AlertSettings, self._reconfigure),
            ground=self.settings(GroundSettings, self._remount),
        )
        classifier = load_classifier(replace(chosen, gallery=str(self._gallery)), model)
        self._analyser = Analyser(classifier, settings)
        self.get_logger().info(f"Matching against {self._gallery}")
        naming = self.settings(NamingSettings).naming
        self._alerts = AlertManager(self, self._analyser, own if naming else None)
        self._detections = self.publisher(DETECTION_ARRAY, topics.DETECTIONS, RESULT_QOS)
        self._scene = self.publisher(NOTE, topics.SCENE, RESULT_QOS)
        for name, msgtype in INPUTS.items():
            take = partial(feed, self._analyser.pose_buffer, name)
            if name == "pose":
                PoseInput(self, take, _INPUT_QOS)
            else:
                self.listen(msgtype, name, take, _INPUT_QOS)
        self.listen(TABLE, topics.OBJECTS, self._classify, STAGE_QOS)
        self._stamp_faults = 0
        self.announce(
            inputs={name: self.resolve_topic_name(name) for name in INPUTS},
            labels=self._analyser.classifier.labels,
            sha256={"model": sha256(model_path(model.model)), "gallery": sha256(self._gallery)},
        )

    def _retrack(self, settings: TrackingSettings) -> None:
        self._analyser.tracking = settings

    def _reconfigure(self, settings: AlertSettings) -> None:
        self._analyser.configure_alerts(settings)

    def _remount(self, settings: GroundSettings) -> None:
        self._analyser.pose_buffer.settings = settings

    def _classify(self, message: Any) -> None:
        with self.meter.timing():
            objects, stamp = from_table(message), stamp_of(message)
            self._alerts.begin(objects.frame.run)
            if self._analyser.clock.is_rewound(stamp) and self.get_parameter("use_sim_time").value:
                self.get_logger().info("The bag has started again; forgetting tracks and alerts")
                self._analyser.restart()
            result = self._analyser(objects, stamp, message.header.frame_id)
            self._alerts.request_crops(result)
            found = Labelled.of(result.detections)
            self._detections.publish(to_detection_array(TYPES, message.header, found))
            if self._scene.get_subscription_count():
                self._scene.publish(to_note(TYPES, Sketch.of(result)._asdict()))
        self.note_age(message)

    def health(self) -> list[Health]:
        """See `StageNode.health`."""
        analyser, pose_buffer, journal = (
            self._analyser,
            self._analyser.pose_buffer,
            self._alerts.journal,
        )
        warnings = [
            analyser.gallery_fit.misfit and "the gallery does not fit this scene",
            journal and journal.fault,
            analyser.clock.faults > self._stamp_faults + 1
            and "frames have zero or repeated stamps",
            analyser.clock.interval > _SLOW and "the frame rate is too low for timely alerts",
            pose_buffer.poses.heard
            and pose_buffer.fault
            and f"no ground positions: {pose_buffer.fault}",
        ]
        self._stamp_faults = analyser.clock.faults
        return [*super().health(), *(Health(WARN, str(text)) for text in warnings if text)]

    def values(self) -> dict[str, Any]:
        """See `StageNode.values`."""
        return {
            **super().values(),
            "gallery": self._gallery,
            "tracks": int((self._analyser.tracks.ids > 0).sum()),
            "alerts": self._analyser.store.count,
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
