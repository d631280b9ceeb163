"""What a user can set in each stage."""

from __future__ import annotations

from dataclasses import dataclass

from uav_detector.perception.boxes import WASSERSTEIN_WEIGHT
from uav_detector.settings import Settings, setting


@dataclass(frozen=True)
class ModelSettings(Settings):
    """Which model runs, and on what."""

    model: str = setting("", "A model file, or a shipped model's name; empty for the default.")
    engine: str = setting(
        "auto",
        "The runtime; auto takes TensorRT where it is installed.",
        choices=("auto", "tensorrt", "onnxruntime"),
    )
    int8: bool = setting(True, "On the CPU, run in 8-bit integers if the model is calibrated.")


@dataclass(frozen=True)
class DetectorSettings(Settings):
    """From a frame to candidates."""

    min_score: float = setting(0.3, "Candidates below this score are dropped.", 0.001, 1, live=True)
    long_side: int = setting(
        0, "Pixels that a frame's longer side is scaled to; 0 for the model's own.", 0, 8192
    )
    tiles: int = setting(
        1, "Passes each way over a large frame, each of that size; 1 for a single one.", 1, 16
    )


@dataclass(frozen=True)
class NmsSettings(Settings):
    """From candidates to objects."""

    nms: str = setting(
        "mmpw",
        "With mmpw, either measure drops a box; with iou, that alone.",
        choices=("mmpw", "iou"),
        live=True,
    )
    mmpw_threshold: float = setting(
        0.3, "MMPW above which the weaker box is dropped.", 0.01, 1, live=True
    )
    iou_threshold: float = setting(
        0.5, "IoU above which the weaker box is dropped.", 0.01, 1, live=True
    )
    mmpw_weight: float = setting(
        WASSERSTEIN_WEIGHT, "Share of the Wasserstein term in MMPW.", 0.01, 1, live=True
    )


@dataclass(frozen=True)
class ClassifierSettings(Settings):
    """From objects to labels."""

    gallery: str = setting("", "The gallery file; empty for the shipped one.")


@dataclass(frozen=True)
class WatchSettings(Settings):
    """From labels to tracks and alerts."""

    tracking: bool = setting(True, "Follow objects over frames. Without it nothing alerts.")
    track_lifetime: float = setting(
        2.0, "Seconds that a track may be missed while in view.", 0, 60, live=True
    )
    alert_seconds: float = setting(
        0.8,
        "Seconds for which an object must have been judged before it alerts.",
        0.01,
        60,
        live=True,
    )
    alert_novelty: float = setting(
        0.7, "A track's novelty above which it alerts.", 0.5, 1, live=True
    )
    alert_score: float = setting(
        0.5, "A track's mean score below which it never alerts.", 0, 1, live=True
    )
    alert_on: str = setting(
        "", "Known sub-classes that alert as well, with commas between.", live=True
    )
    alert_classes: str = setting("", "The only classes that may alert; empty for all.", live=True)


@dataclass(frozen=True)
class GroundSettings(Settings):
    """From pixels to places. Metres, seconds and degrees."""

    ground_height: float = setting(0.0, "The ground's z in the pose's frame.", -1e4, 1e4, live=True)
    object_height: float = setting(1.5, "How tall objects are taken to be.", 0, 50, live=True)
    camera_delay: float = setting(
        0.0, "How long before its stamp a frame was taken.", -5, 5, live=True
    )
    mount_roll: float = setting(
        0.0, "The camera's turn about its line of sight.", -180, 180, live=True
    )
    mount_pitch: float = setting(
        0.0, "The camera's tilt on what carries it; 90 is down.", -180, 180, live=True
    )
    mount_yaw: float = setting(
        0.0, "The camera's turn to the left on what carries it.", -360, 360, live=True
    )
    gimbal: bool = setting(False, "Give no position until a gimbal's attitude is heard.")
    rectified: bool = setting(False, "The frames are rectified, so camera_info's P applies.")
    max_pose_age: float = setting(
        0.3, "A pose further than this from a frame is stale.", 0.001, 10, live=True
    )
    min_depression: float = setting(10.0, "No position this near to the horizon.", 1, 90, live=True)
    position_error: float = setting(
        0.5, "The pose's standard error east and north.", 0, 1e3, live=True
    )
    height_error: float = setting(1.0, "That of the height above the ground.", 0, 1e3, live=True)
    attitude_error: float = setting(0.5, "That of the camera's attitude.", 0, 90, live=True)


@dataclass(frozen=True)
class NamingSettings(Settings):
    """What the operator may do."""

    naming: bool = setting(False, "Let anyone on the network name an alert into the gallery.")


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
    ModelSettings, DetectorSettings, RecordingSettings, NmsSettings, ClassifierSettings,
    WatchSettings, GroundSettings, NamingSettings, StreamSettings,
)  # fmt: skip


def listed(text: str) -> list[str]:
    """Return the names in a setting that lists some."""
    return [name.strip() for name in text.split(",") if name.strip()]
