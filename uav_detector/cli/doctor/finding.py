"""The outcome of one check."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from uav_detector.core.errors import UserError

OK, WARNING, FAULT = "ok", "warning", "fault"


class Finding(NamedTuple):
    """With a fault, a flight would not detect or record."""

    state: str
    found: str
    remedy: str = ""


def checked(check: Callable[[], Finding]) -> Finding:
    """Run a check. Its failure is a finding too, so that the others still run."""
    try:
        return check()
    except UserError as error:
        cause, _, remedy = str(error).rpartition("; ")
        return Finding(FAULT, cause, remedy)
    except ImportError as error:
        remedy = "source the ROS 2 install" if error.name == "rclpy" else "install it"
        return Finding(FAULT, f"{error.name} cannot be imported", remedy)
    except OSError as error:
        return Finding(FAULT, str(error), "check the path and its permissions")
