"""The message classes of the running ROS."""

from __future__ import annotations

import os
from array import array
from importlib import import_module
from typing import Any

from uav_detector.core.errors import UserError


class RosTypes:
    """See `messages.common.Types`."""

    def __getitem__(self, name: str) -> Any:
        package, _, kind = name.split("/")
        try:
            return getattr(import_module(f"{package}.msg"), kind)
        except (ImportError, AttributeError) as error:
            distro = os.environ.get("ROS_DISTRO", "DISTRO")
            raise UserError(
                f"{name} is not available; on ROS 2 Humble or later (Foxy is not supported), "
                f"install ros-{distro}-{package.replace('_', '-')}"
            ) from error

    def octets(self, data: bytes) -> array[int]:
        """Return an `array`, the one form that rclpy does not check byte by byte."""
        return array("B", data)


TYPES = RosTypes()
