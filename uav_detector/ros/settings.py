"""What a user can set in the nodes alone."""

from __future__ import annotations

from dataclasses import dataclass

from uav_detector.core.settings import Settings, setting
from uav_detector.settings import GROUPS


@dataclass(frozen=True)
class NamingSettings(Settings):
    """What the operator may do."""

    naming: bool = setting(False, "Let the operator name an alert into the gallery.")


@dataclass(frozen=True)
class AccessSettings(Settings):
    """Who the operator is."""

    require_key: bool = setting(True, "Take commands and parameters only under the operator's key.")


@dataclass(frozen=True)
class StreamSettings(Settings):
    """What goes over the radio link."""

    stream_kbps: int = setting(
        1400, "The annotated stream's limit, in kbit/s.", 100, 100_000, live=True
    )


@dataclass(frozen=True)
class RecordingSettings(Settings):
    """Where the flight is recorded."""

    bag_dir: str = setting("~/uav_detector_bags", "The folder whose free space is watched.")
    disk_reserve_mb: int = setting(
        2000, "With less space than this, the camera's copy stops.", 0, 10**9
    )


PARAMETER_GROUPS = (
    *GROUPS.values(),
    RecordingSettings,
    NamingSettings,
    AccessSettings,
    StreamSettings,
)
