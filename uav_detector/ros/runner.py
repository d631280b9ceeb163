"""A node's process, from its start to its exit status."""

from __future__ import annotations

import gc
import logging
import os
import re
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import get_rmw_implementation_identifier

from uav_detector.core.errors import UserError
from uav_detector.ros.launch import network
from uav_detector.ros.launch.planning import CANNOT_START, FAILED, is_confined, node_environment
from uav_detector.ros.shared_memory import remove_orphans
from uav_detector.ros.stage_node import StageNode

_POLL_INTERVAL = 0.1  # seconds until a signal is noticed
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run(make_node: Callable[[], StageNode], *, reads_camera: bool = False) -> None:
    """Spin a node until SIGINT or SIGTERM. A fault is one line in the log, and an exit status.

    DDS uses only the interfaces that were up when it started. So when another comes up, the node
    starts again, as the same process.
    """
    signals: list[int] = []
    for number in _SIGNALS:
        signal.signal(number, lambda received, _: signals.append(received))
    remove_orphans()
    given = dict(os.environ)
    _spin(make_node, given, signals)
    # Fast DDS shares memory only among programs that began under the same addresses. A new program
    # would get the camera's frames over UDP, and lose most.
    while not signals and reads_camera and "fastrtps" in get_rmw_implementation_identifier():
        logging.getLogger("uav_detector").handlers.clear()
        gc.collect()
        _spin(make_node, given, signals)
    if not signals:
        _handle_signals(signal.SIG_DFL)
        command = Path("/proc/self/cmdline").read_bytes().split(b"\0")[1:-1]
        os.execve(sys.executable, [sys.executable, *map(os.fsdecode, command)], given)


def _spin(make_node: Callable[[], StageNode], given: dict[str, str], signals: list[int]) -> None:
    """Run a node from its start until a signal, or a new interface."""
    node, new = None, set()

    def look() -> None:
        new.update(set(network.interfaces(given)) - known)

    try:
        known = set(network.interfaces(given))
        os.environ.update(node_environment(given))
        with parsing_arguments():
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = make_node()
        if is_confined(given):
            network.bind_to_loopback()
        else:
            node.every(network.POLL_INTERVAL, look)
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not (signals or new):
            executor.spin_once(_POLL_INTERVAL)
        for _, address in new:
            node.get_logger().info(f"Starting again, to use the new address {address}")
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
        if signals or not new:
            _handle_signals(signal.SIG_IGN)
        if node is not None:
            node.destroy_node()
        rclpy.try_shutdown()


@contextmanager
def parsing_arguments() -> Iterator[None]:
    """Turn rcl's complaint, which names a parameter file and its line, into a user's error."""
    try:
        yield
    except RuntimeError as error:
        raise UserError(re.sub(r", at \S+:\d+", "", str(error))) from error


def _handle_signals(handler: signal.Handlers) -> None:
    for number in _SIGNALS:
        signal.signal(number, handler)
