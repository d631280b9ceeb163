"""`detector_node`: `image` in, `candidates` out."""

from __future__ import annotations

import os
from typing import Any

from rclpy.clock import Clock, ClockType

from uav_detector.engines.choice import open_engine
from uav_detector.messages.images import decode_image
from uav_detector.messages.table import TABLE, to_table
from uav_detector.perception.detector import Detector
from uav_detector.perception.settings import DetectorSettings, ModelSettings
from uav_detector.ros.camera import CameraInput
from uav_detector.ros.runner import STAGE_QOS, StageNode, run
from uav_detector.ros.types import TYPES
from uav_detector.ros.worker import NewestWorker

_WATCH_INTERVAL = 0.25  # seconds
_DROP_REPORT_INTERVAL = 30.0
_PATIENCE = 3.0  # launch sends SIGTERM five seconds after SIGINT


class DetectorNode(StageNode):
    """Runs the engine on the newest frame."""

    def __init__(self) -> None:
        super().__init__("detector_node")
        settings = self.settings(DetectorSettings)
        self._engine = open_engine(self.settings(ModelSettings), one_size=True)
        self._detector = Detector(self._engine, settings)
        self._candidates = self.create_publisher(TYPES[TABLE], "candidates", STAGE_QOS)
        self._worker = NewestWorker(self.skipping_bad_frames(self._detect))
        self._camera = CameraInput(self, self._worker.offer)
        self._drops_reported = 0
        self.create_timer(
            _WATCH_INTERVAL, self._watch, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def _detect(self, message: Any) -> None:
        candidates = self._detector(decode_image(message))
        self._candidates.publish(to_table(TYPES, message.header, candidates))

    def _watch(self) -> None:
        self._worker.check()
        self._camera.look()
        dropped = self._worker.dropped
        if dropped > self._drops_reported and self.get_logger().info(
            f"Dropped {dropped} frame(s) so far: the camera is faster than the engine",
            throttle_duration_sec=_DROP_REPORT_INTERVAL,
        ):
            self._drops_reported = dropped

    def destroy_node(self) -> None:
        """Stop the engine before the publisher that it writes to."""
        if not self._worker.stop(_PATIENCE):
            self.get_logger().warning("Leaving while the engine is still building or running")
            os._exit(1)  # a normal exit would tear CUDA down under the busy thread
        self._engine.close()
        super().destroy_node()


def main() -> None:
    """Run the node."""
    run(DetectorNode)


if __name__ == "__main__":
    main()
