"""How high a camera may fly for its ground to count as searched."""

from __future__ import annotations

import math
from dataclasses import dataclass

from uav_detector.cli.doctor.finding import OK, WARNING, Finding
from uav_detector.core.errors import UserError
from uav_detector.core.settings import Settings, setting
from uav_detector.core.shipped import model_path
from uav_detector.detection.settings import DetectorSettings
from uav_detector.engines.settings import ModelSettings
from uav_detector.geolocation.searched import greatest_height, measured_pixels
from uav_detector.report.settings import SearchSettings

_USUAL_LENS = 24.0  # millimetres: the wide camera of most drones


@dataclass(frozen=True)
class LensSettings(Settings):
    """The camera that a height is worked out for."""

    field_of_view: float = setting(0.0, "Degrees across the frame's width.", 0, 170)
    focal_length: float = setting(0.0, "In place of that: millimetres, as on 35 mm film.", 0, 5000)
    pitch: float = setting(90.0, "Degrees below the horizon that the camera looks.", 10, 90)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.field_of_view and self.focal_length:
            raise UserError("field_of_view and focal_length are both given; give one")

    def focal(self, size_wh: tuple[int, int]) -> float:
        """Return the focal length in pixels."""
        from uav_detector.geolocation.telemetry import Telemetry

        if self.field_of_view:
            return size_wh[0] / 2 / math.tan(math.radians(self.field_of_view) / 2)
        camera = Telemetry(0, 0, 0, 0, 0, 0, self.focal_length or _USUAL_LENS)
        return float(camera.camera_model(size_wh).intrinsics[0, 0])


def metres_up(
    model: ModelSettings,
    detector: DetectorSettings,
    size_wh: tuple[int, int],
    lens: LensSettings,
    pixels_a_metre: float,
) -> float:
    """Return the greatest height for frames as this model gets them."""
    from uav_detector.detection.fitting import Fitting
    from uav_detector.recognition.loading import model_info

    fitting = Fitting(model_info(model), detector)
    scale = fitting.layout(size_wh, fitting.input_size(size_wh)).scale
    return greatest_height(lens.focal(size_wh), scale, lens.pitch, pixels_a_metre)


def height(
    model: ModelSettings,
    detector: DetectorSettings,
    size_wh: tuple[int, int],
    lens: LensSettings,
    search: SearchSettings,
) -> Finding:
    """Give the greatest height, and the width of the strip that is searched from there."""
    measured, focal = measured_pixels(model_path(model.model)), lens.focal(size_wh)
    pixels = search.pixels(measured)
    metres = metres_up(model, detector, size_wh, lens, pixels / search.person_size)
    swath = metres / math.sin(math.radians(lens.pitch)) * size_wh[0] / focal
    across = math.degrees(2 * math.atan(size_wh[0] / 2 / focal))
    found = (
        f"search from at most {math.floor(metres)} m, in a strip {math.floor(swath)} m wide: "
        f"a person needs {pixels:g} px, at {size_wh[0]}x{size_wh[1]}, {across:.0f} degrees across "
        f"and {lens.pitch:g} down"
    )
    if not (measured or search.person_pixels):
        return Finding(WARNING, found, "this model has not been measured; give --person-pixels")
    if not (lens.field_of_view or lens.focal_length):
        found += " (a usual lens; give yours as --field-of-view or --focal-length)"
    return Finding(OK, found)
