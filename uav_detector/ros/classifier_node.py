"""`classifier_node`: `objects` in, `detections` out."""

from __future__ import annotations

from typing import Any

from uav_detector.engines.loading import load_classifier
from uav_detector.messages.detection_array import DETECTION_ARRAY, Labelled, to_detection_array
from uav_detector.messages.table import TABLE, from_table
from uav_detector.perception.settings import ClassifierSettings, ModelSettings
from uav_detector.ros.runner import RESULT_QOS, STAGE_QOS, StageNode, run
from uav_detector.ros.types import TYPES


class ClassifierNode(StageNode):
    """Matches each object against the gallery."""

    def __init__(self) -> None:
        super().__init__("classifier_node")
        TYPES["vision_msgs/msg/Point2D"]  # refuses Foxy's vision_msgs, whose fields differ
        self._classifier = load_classifier(
            self.settings(ClassifierSettings), self.settings(ModelSettings)
        )
        self._detections = self.create_publisher(TYPES[DETECTION_ARRAY], "detections", RESULT_QOS)
        callback = self.skipping_bad_frames(self._classify)
        self.create_subscription(TYPES[TABLE], "objects", callback, STAGE_QOS)

    def _classify(self, message: Any) -> None:
        found = self._classifier(from_table(message))
        objects = Labelled(found.boxes, found.labels, found.scores)
        self._detections.publish(to_detection_array(TYPES, message.header, objects))


def main() -> None:
    """Run the node."""
    run(ClassifierNode)


if __name__ == "__main__":
    main()
