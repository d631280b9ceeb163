"""Checks of what the system has set. `root` is where its `/sys`, `/proc` and `/dev` are."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from uav_detector.cli.doctor.finding import FAULT, OK, WARNING, Finding
from uav_detector.ros.launch.planning import driver_environment
from uav_detector.ros.settings import RecordingSettings

_BUFFER = 64 * 2**20  # what each DDS profile asks for
_SEGMENTS = 4  # of that size: the camera's driver, the recorder, the nodes together, and a spare
_ROOM_MB = 10_000  # beyond the reserve: roughly a flight's recording


def dds(root: Path, middleware: str) -> Finding:
    """Check that large frames can get through."""
    cyclone = "cyclone" in middleware
    if not cyclone and (size := shutil.disk_usage(root / "dev/shm").total) < _SEGMENTS * _BUFFER:
        remedy = "give the container `--ipc host`, or enlarge /dev/shm"
        return Finding(FAULT, f"{middleware} has only {size // 10**6} MB of shared memory", remedy)
    if (most := int((root / "proc/sys/net/core/rmem_max").read_text())) < _BUFFER:
        remedy = f"run `sudo sysctl -w net.core.rmem_max={_BUFFER}` on the host"
        return Finding(FAULT, f"{middleware} gets a buffer of only {most} bytes", remedy)
    for name, value in driver_environment(os.environ).items():
        if ("CYCLONE" in name) == cyclone:
            found = f"{middleware} has no profile here, so the camera's driver may have none"
            return Finding(WARNING, found, f"start the driver after `export {name}={value}`")
    return Finding(OK, f"{middleware}, with a profile")


def power(root: Path) -> Finding:
    """Check a Jetson's power mode by what it leaves switched on, which a container sees too."""
    gpu = next(root.glob("sys/class/devfreq/17000000.*"), None)
    if gpu is None:
        return Finding(OK, "this is no Jetson, so there is no power mode")
    online, present = (
        (root / "sys/devices/system/cpu" / name).read_text().strip()
        for name in ("online", "present")
    )
    limit, best = (
        max(map(int, (gpu / name).read_text().split())) // 10**6
        for name in ("max_freq", "available_frequencies")
    )
    found = f"cores {online} of {present} are on, and the GPU may reach {limit} of {best} MHz"
    if online == present and limit >= best:
        return Finding(OK, found)
    return Finding(WARNING, found, "on the host, choose the fastest mode with `sudo nvpmodel -m`")


def disk(settings: RecordingSettings) -> Finding:
    """Check the room for a recording."""
    folder = Path(settings.bag_dir).expanduser().absolute()
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        return Finding(FAULT, f"{folder} cannot be written to", "choose another bag_dir")
    spare = shutil.disk_usage(existing).free // 10**6 - settings.disk_reserve_mb
    found = f"{folder} has {max(spare, 0) / 1000:.1f} GB beyond disk_reserve_mb"
    if spare >= _ROOM_MB:
        return Finding(OK, found)
    return Finding(WARNING if spare > 0 else FAULT, found, "move old bags off the drone")
