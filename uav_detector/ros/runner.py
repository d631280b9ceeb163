"""A node's process, from its start to its exit status."""

from __future__ import annotations

import os
import signal
import sys
import traceback
from collections.abc import Callable

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from uav_detector.core.errors import UserError
from uav_detector.ros.launch.planning import CANNOT_START, FAILED, node_environment
from uav_detector.ros.shared_memory import remove_orphans
from uav_detector.ros.stage_node import StageNode

_POLL_INTERVAL = 0.1  # seconds until a signal is noticed


def run(make_node: Callable[[], StageNode]) -> None:
    """Spin a node until SIGINT or SIGTERM. A fault is one line in the log, and an exit status."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.append(received))
    remove_orphans()
    os.environ.update(node_environment(os.environ))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = None
    try:
        node = make_node()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not signals:
            executor.spin_once(_POLL_INTERVAL)
    except Exception as error:
        expected = isinstance(error, (UserError, OSError))
        rclpy.logging.get_logger("uav_detector").fatal(
            str(error) if expected else traceback.format_exc()
        )
        if node is not None:
            node.report(f"stopping: {error}")
        sys.exit(CANNOT_START if node is None else FAILED)
    finally:
        # Python restores the default handlers as it exits, so a second signal would kill it.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        if node is not None:
            node.destroy_node()
        rclpy.shutdown()
