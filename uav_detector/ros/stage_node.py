"""What every node shares: parameters, logging and diagnostics."""

from __future__ import annotations

import difflib
import logging
import time
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from uav_detector.core.errors import BadFrameError, UserError
from uav_detector.core.settings import Settings
from uav_detector.messages import topics
from uav_detector.messages.common import stamp_of
from uav_detector.messages.notes import NOTE, to_note
from uav_detector.ros.health import ERROR, OK, SILENCE, WARN, Health, Meter
from uav_detector.ros.settings import PARAMETER_GROUPS
from uav_detector.ros.types import TYPES

S = TypeVar("S", bound=Settings)

# All are reliable. Between stages only the newest frame waits, so results cannot grow old.
STAGE_QOS, RESULT_QOS, CROP_QOS = (QoSProfile(depth=depth) for depth in (1, 10, 32))
LOG_INTERVAL = 5.0  # seconds between repeats of a warning
_KNOWN = ["use_sim_time", *(field.name for group in PARAMETER_GROUPS for field in fields(group))]


def kept(depth: int) -> QoSProfile:
    """Return the QoS of a topic whose latest messages are kept for late joiners."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class StageNode(Node):
    """A node round one stage, which reports on `/diagnostics` once a second."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.meter = Meter()
        self._age = 0.0
        self._bad_frames, self._last_bad = 0, (-SILENCE, "")
        self._in_force: dict[type[Settings], Settings] = {}
        self._appliers: dict[type[Settings], Callable[[Any], object]] = {}
        self._facts: dict[str, Any] = {}
        log = logging.getLogger("uav_detector")
        log.setLevel(logging.INFO)
        log.addHandler(_RosLog(self.get_logger()))
        for given in self._parameter_overrides:
            if given not in _KNOWN and not given.startswith("qos_overrides."):
                hint = "".join(f"; is it {n}?" for n in difflib.get_close_matches(given, _KNOWN, 1))
                self.get_logger().warning(f"{given} is no parameter, and is ignored{hint}")
        self._diagnostics = self.publisher(topics.DIAGNOSTICS_TYPE, topics.DIAGNOSTICS, RESULT_QOS)
        self._configuration = self.publisher(NOTE, topics.CONFIGURATION, kept(1))
        self.every(1.0, self.report)

    def publisher(self, msgtype: str, topic: str, qos: QoSProfile) -> Any:
        """Return a new publisher."""
        return self.create_publisher(TYPES[msgtype], topic, qos)

    def listen(
        self, msgtype: str, topic: str, handle: Callable[[Any], None], qos: QoSProfile
    ) -> Any:
        """Return a new subscription. A bad message is counted and named, and the node goes on."""
        return self.create_subscription(
            TYPES[msgtype], topic, self.skipping_bad_frames(handle), qos
        )

    def every(self, seconds: float, call: Callable[[], None]) -> None:
        """Start a timer that neither simulated time nor a clock that is set can stop."""
        self.create_timer(seconds, call, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def settings(self, group: type[S], apply: Callable[[S], object] | None = None) -> S:
        """Declare a parameter for each field of `group`, and return their values.

        Those that are marked live may change later, and `apply` then gets the group.
        """
        values = {}
        for field in fields(group):
            # Typed dynamically, so that YAML's `1` is taken for `1.0`; `Settings` checks types.
            descriptor = ParameterDescriptor(
                description=field.metadata["description"],
                dynamic_typing=True,
                read_only=not (apply and field.metadata["live"]),
            )
            values[field.name] = self.declare_parameter(field.name, field.default, descriptor).value
        self._in_force[group] = chosen = group(**values)
        if apply:
            self._appliers[group] = apply
        return chosen

    def announce(self, **facts: object) -> None:
        """Publish how the node is set up, for the recording. Call this once it is."""
        self._facts = facts
        self.add_on_set_parameters_callback(self._change)
        self._publish_configuration()

    def _publish_configuration(self) -> None:
        values = {k: v for group in self._in_force.values() for k, v in vars(group).items()}
        record = {"node": self.get_name(), "parameters": values, **self._facts}
        self._configuration.publish(to_note(TYPES, record))

    def _change(self, parameters: list[Any]) -> SetParametersResult:
        try:
            changed = {
                group: replace(self._in_force[group], **values)
                for group in self._appliers
                if (values := {p.name: p.value for p in parameters if hasattr(group, p.name)})
            }
            for group, settings in changed.items():
                self._appliers[group](settings)
                self._in_force[group] = settings
        except UserError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._publish_configuration()
        return SetParametersResult(successful=True)

    def skipping_bad_frames(self, handle: Callable[[Any], None]) -> Callable[[Any], None]:
        """Wrap a callback so that a bad message is counted and named, and the node goes on."""

        def guarded(message: Any) -> None:
            try:
                handle(message)
            except BadFrameError as error:
                self._bad_frames += 1
                self._last_bad = (time.monotonic(), str(error))
                self.get_logger().error(
                    f"Skipped a frame ({self._bad_frames} so far): {error}",
                    throttle_duration_sec=LOG_INTERVAL,
                )

        return guarded

    def note_age(self, message: Any) -> None:
        """Note how long after its stamp a frame's result leaves this node."""
        self._age = (self.get_clock().now().nanoseconds - stamp_of(message)) / 1e6

    def health(self) -> list[Health]:
        """Return what is amiss, worst first among equals."""
        silent = self.meter.idle > SILENCE
        when, cause = self._last_bad
        if time.monotonic() - when < SILENCE:
            return [Health(ERROR if silent else WARN, f"skipping frames: {cause}")]
        return [Health(ERROR, f"no frame for {self.meter.idle:.0f} s")] if silent else []

    def values(self) -> dict[str, Any]:
        """Return the figures that go with the diagnostics."""
        return {
            **self.meter.values(),
            "age_ms": round(self._age, 1),
            "bad_frames": self._bad_frames,
        }

    def report(self, fault: str = "") -> None:
        """Publish the diagnostics."""
        found = [Health(ERROR, fault)] if fault else self.health()
        level, message = max(found, key=lambda health: health.level, default=Health(OK, "OK"))
        pair = TYPES["diagnostic_msgs/msg/KeyValue"]
        status = TYPES["diagnostic_msgs/msg/DiagnosticStatus"](
            level=bytes([level]),
            name=f"{self.get_namespace().rstrip('/')}/{self.get_name()}",
            message=message,
            hardware_id=self.get_namespace(),
            values=[pair(key=key, value=str(value)) for key, value in self.values().items()],
        )
        array = TYPES[topics.DIAGNOSTICS_TYPE](status=[status])
        array.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(array)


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
