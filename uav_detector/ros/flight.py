"""Which drone and which flight a node belongs to."""

from __future__ import annotations

import hashlib
import os
import socket
from pathlib import Path
from urllib.parse import quote

from uav_detector.alerting.storing.records import BOOT
from uav_detector.core.errors import UserError
from uav_detector.core.storage import user_folder


def flight_id() -> str:
    """Return what stays the same when a node respawns, and changes with each launch.

    That is the process that started it.
    """
    parent = os.getppid()  # 0 for a container's first process
    status = Path(f"/proc/{parent or 'self'}/stat").read_text()
    started = status.rpartition(")")[2].split()[19]
    return hashlib.sha256(f"{BOOT.read_text()} {parent} {started}".encode()).hexdigest()[:8]


def drone_folder(namespace: str) -> Path:
    """Return where this drone's state is kept."""
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    return user_folder("state") / quote(f"{namespace.strip('/')}.{domain}", safe="")


def claim(name: str, namespace: str) -> socket.socket:
    """Return a hold on a node's name on this machine, which ends with the process."""
    hold = socket.socket(socket.AF_UNIX)
    digest = hashlib.sha256(f"{drone_folder(namespace).name} {name}".encode()).hexdigest()
    try:
        hold.bind(f"\0uav_detector {digest}")  # an abstract name, which needs no disk
    except OSError as error:
        hold.close()
        raise UserError(
            f"another {name} runs in {namespace}; stop it, or give this one another namespace"
        ) from error
    return hold
