"""What every node shares: parameters, logging, start and stop."""

from __future__ import annotations

import logging
import signal
import sys
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from uav_detector.errors import BadFrameError, UserError
from uav_detector.settings import Settings

S = TypeVar("S", bound=Settings)

# Both are reliable. Between stages only the newest frame waits, so results cannot grow old.
STAGE_QOS, RESULT_QOS = QoSProfile(depth=1), QoSProfile(depth=10)
LOG_INTERVAL = 5.0  # seconds between repeats of a warning
_POLL_INTERVAL = 0.1  # seconds until a signal is noticed


class StageNode(Node):
    """A node round one stage."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._bad_frames = 0
        log = logging.getLogger("uav_detector")
        log.setLevel(logging.INFO)
        log.addHandler(_RosLog(self.get_logger()))

    def settings(self, group: type[S]) -> S:
        """Declare a parameter for each field of `group`, and return their values."""
        values = {}
        for field in fields(group):
            # Typed dynamically, so that YAML's `1` is taken for `1.0`; `Settings` checks types.
            descriptor = ParameterDescriptor(
                description=field.metadata["description"], dynamic_typing=True, read_only=True
            )
            values[field.name] = self.declare_parameter(field.name, field.default, descriptor).value
        return group(**values)

    def skipping_bad_frames(self, handle: Callable[[Any], None]) -> Callable[[Any], None]:
        """Wrap a callback so that a bad message is counted and named, and the node goes on."""

        def guarded(message: Any) -> None:
            try:
                handle(message)
            except BadFrameError as error:
                self._bad_frames += 1
                self.get_logger().error(
                    f"Skipped a frame ({self._bad_frames} so far): {error}",
                    throttle_duration_sec=LOG_INTERVAL,
                )

        return guarded


class _RosLog(logging.Handler):
    """Passes on what the stages log; they know nothing of ROS."""

    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


def run(make_node: Callable[[], Node]) -> None:
    """Spin a node until SIGINT or SIGTERM. A fault is one line in the log and exit status 1."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = None
    try:
        node = make_node()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not signals:
            executor.spin_once(_POLL_INTERVAL)
    except (UserError, OSError) as error:
        rclpy.logging.get_logger("uav_detector").fatal(str(error))
        sys.exit(1)
    finally:
        # Python restores the default handlers as it exits, so a second signal would kill it.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        if node is not None:
            node.destroy_node()
        rclpy.shutdown()
