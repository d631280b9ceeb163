"""The nodes as separate processes on this machine, fed one frame at a time."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
import yaml
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message

from uav_detector.core.clock import SECOND
from uav_detector.core.errors import UserError
from uav_detector.core.frames import PADDING
from uav_detector.messages import topics
from uav_detector.messages.common import header
from uav_detector.messages.detection_array import DETECTION_ARRAY
from uav_detector.messages.images import IMAGE, to_compressed_image, to_image
from uav_detector.ros.launch.network import bind_to_loopback
from uav_detector.ros.launch.planning import ONBOARD_NODES, local_environment
from uav_detector.ros.stage_node import RESULT_QOS
from uav_detector.ros.types import TYPES

STAGES = ONBOARD_NODES[:3]
_PATIENCE = 180.0  # seconds for a frame
_PROBE_INTERVAL = 0.2
_BUILD_PATIENCE = 1800.0  # the first frame may wait for a TensorRT build


class Harness:
    """A camera and a listener beside running nodes. Made by `running_nodes`."""

    def __init__(
        self, node: Any, spawn: Callable[[str], subprocess.Popen[bytes]], log: Path
    ) -> None:
        self.node, self._spawn, self._log = node, spawn, log
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._probes = 0
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._camera: Any = None
        self._encode = to_image
        self.received = self.listen(DETECTION_ARRAY, topics.DETECTIONS, raw=True)  # not yet taken

    def start(self, name: str) -> None:
        """Start a node, or start it again."""
        self.processes[name] = self._spawn(name)

    def listen(
        self, msgtype: str, topic: str, qos: QoSProfile = RESULT_QOS, raw: bool = False
    ) -> list[Any]:
        """Return a list that fills with a topic's messages whenever this waits."""
        messages: list[Any] = []
        self.node.create_subscription(TYPES[msgtype], topic, messages.append, qos, raw=raw)
        return messages

    def talk(self, msgtype: str, topic: str) -> Any:
        """Return a publisher, once a node listens to it."""
        publisher = self.node.create_publisher(TYPES[msgtype], topic, RESULT_QOS)
        self.wait_for(f"a listener on {topic}", publisher.get_subscription_count)
        return publisher

    def connect(self, msgtype: str, qos: QoSProfile = RESULT_QOS) -> Any:
        """Become the camera, wait until the whole chain is linked, and return the publisher."""
        if self._camera is not None:
            self.node.destroy_publisher(self._camera)
        self._camera = self.node.create_publisher(TYPES[msgtype], topics.IMAGE, qos)
        self._encode = to_image if msgtype == IMAGE else to_compressed_image
        linked: set[str] = set()

        def note(report: Any) -> None:
            for status in report.status:
                if any(v.key == "crop_listeners" and v.value != "0" for v in status.values):
                    linked.add(status.hardware_id)

        kind = TYPES[topics.DIAGNOSTICS_TYPE]
        reports = self.node.create_subscription(kind, topics.DIAGNOSTICS, note, RESULT_QOS)
        self.prove()
        # Crops go past the node in between, so a frame does not prove their way.
        self.wait_for("the crops' way", lambda: self.node.get_namespace() in linked)
        self.node.destroy_subscription(reports)
        return self._camera

    def prove(self) -> None:
        """Wait until a frame gets through every stage."""
        # Discovery does not show whether the nodes have met each other, and a frame sent before
        # then is lost. So blank frames, which leave no trace in any stage, go until one arrives.
        blank = np.full((720, 1280, 3), PADDING, np.uint8)

        def probe(name: str) -> None:
            self._probes += 1
            stamped = header(TYPES, self._probes * SECOND // 10, name)
            self._camera.publish(self._encode(TYPES, stamped, blank))

        def answered() -> bool:
            probe("probe")
            time.sleep(_PROBE_INTERVAL)
            return bool(self.received)

        self.wait_for("the nodes to start", answered, _BUILD_PATIENCE)
        for name in ("flush", "last probe"):  # these two leave the usual interval between frames
            probe(name)
            while self._next()[0].header.frame_id != name:
                pass

    def process(self, image: Any) -> tuple[Any, bytes]:
        """Publish a camera message; return the next `Detection2DArray`, and its bytes."""
        self._camera.publish(image)
        return self._next()

    def _next(self) -> tuple[Any, bytes]:
        self.wait_for("a frame's detections", lambda: bool(self.received))
        data = self.received.pop(0)
        return deserialize_message(data, TYPES[DETECTION_ARRAY]), data

    def wait_for(self, what: str, done: Callable[[], bool], patience: float = _PATIENCE) -> None:
        """Spin until `done`, unless a node dies or time runs out."""
        deadline = time.monotonic() + patience
        while not done():
            for name, process in self.processes.items():
                if process.poll() is not None:
                    raise UserError(
                        f"{name} stopped with status {process.returncode}; see {self._log}"
                    )
            if time.monotonic() > deadline:
                raise UserError(f"waited {patience:.0f} s for {what}; see {self._log}")
            self._executor.spin_once(0.005)


@contextmanager
def running_nodes(
    log: Path, parameters: Mapping[str, Any], names: Sequence[str] = STAGES
) -> Iterator[Harness]:
    """Start the nodes in a private namespace, confined to this machine, and stop them after."""
    os.environ.update(local_environment())  # DDS reads its profile from nowhere else
    namespace = f"/{topics.NAMESPACE}_{uuid.uuid4().hex[:8]}"
    parameter_file = log.with_suffix(".yaml")
    parameter_file.write_text(yaml.safe_dump({"/**": {"ros__parameters": dict(parameters)}}))
    arguments = ["--ros-args", "-r", f"__ns:={namespace}"]
    if parameters:
        arguments += ["--params-file", str(parameter_file)]
    # These nodes neither read nor disturb what real flights have left.
    environment = {
        **os.environ,
        **dict.fromkeys(("XDG_STATE_HOME", "XDG_DATA_HOME"), str(log.parent.resolve())),
    }
    with ExitStack() as stack:
        output = stack.enter_context(log.open("wb"))

        def spawn(name: str) -> subprocess.Popen[bytes]:
            command = [sys.executable, "-m", f"uav_detector.ros.nodes.{name}", *arguments]
            process = subprocess.Popen(command, stdout=output, stderr=output, env=environment)
            stack.callback(_stop, process)
            return process

        context = rclpy.Context()
        context.init(args=[])
        stack.callback(context.shutdown)
        node = rclpy.create_node("camera", namespace=namespace, context=context)
        stack.callback(node.destroy_node)
        bind_to_loopback()
        nodes = Harness(node, spawn, log)
        for name in names:
            nodes.start(name)
        yield nodes


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.send_signal(signal.SIGINT)
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
