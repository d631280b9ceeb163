"""Checks that run parts of the package."""

from __future__ import annotations

import os
import platform
import re
from contextlib import closing
from importlib import import_module

from uav_detector.cli.doctor.finding import FAULT, OK, WARNING, Finding
from uav_detector.core.errors import UserError
from uav_detector.detection.settings import DetectorSettings
from uav_detector.engines.settings import ModelSettings
from uav_detector.recognition.settings import ClassifierSettings

_OLDEST = {"numpy": (1, 21), "cv2": (4, 5), "scipy": (1, 6), "onnx": (1, 13)}
_SLOWEST = 4  # frames a second; below this, alerts come later than `alert_seconds`


def versions() -> Finding:
    """Check the libraries that every node needs."""
    found = {name: str(import_module(name).__version__) for name in _OLDEST}
    others = {"python": platform.python_version(), "ROS": os.environ.get("ROS_DISTRO", "unnamed")}
    text = ", ".join(f"{name} {version}" for name, version in {**others, **found}.items())
    for name, oldest in _OLDEST.items():
        if tuple(map(int, re.findall(r"\d+", found[name])[:2])) < oldest:
            return Finding(FAULT, text, "install {} {}.{} or later".format(name, *oldest))
    return Finding(OK, text)


def middleware() -> str:
    """See `probe.middleware`."""
    from uav_detector.ros import probe

    return probe.middleware()


class Camera:
    """`size_wh` becomes that of the frames, once one is heard."""

    def __init__(self, topic: str, size_wh: tuple[int, int]) -> None:
        self._topic, self.size_wh = topic, size_wh

    def check(self) -> Finding:
        """Check that frames come, and can be decoded."""
        from uav_detector.core.frames import size_of
        from uav_detector.messages.images import decode_image
        from uav_detector.ros.probe import listen

        if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", self._topic, re.ASCII):
            raise UserError(f"{self._topic!r} is no topic; give one such as /camera/image_raw")
        heard = listen(self._topic)
        if heard.last is None:
            choices = f"choose from {', '.join(heard.cameras)}" if heard.cameras else ""
            remedy = " or ".join(filter(None, ("start the camera's driver", choices)))
            return Finding(FAULT, f"no frame comes on {self._topic}", remedy)
        self.size_wh = size_of(decode_image(heard.last))
        found = "{} gives {}x{} at {:.0f} Hz".format(self._topic, *self.size_wh, heard.rate)
        if heard.rate < _SLOWEST:
            return Finding(WARNING, found, "raise the driver's rate, and give it the DDS profile")
        return Finding(OK, found)


def engine(
    classifier: ClassifierSettings,
    model: ModelSettings,
    detector: DetectorSettings,
    size_wh: tuple[int, int],
) -> Finding:
    """Check that the engine is built, and agrees with its model."""
    from uav_detector.core.shipped import model_path
    from uav_detector.detection.engine import YoloInfo
    from uav_detector.detection.fitting import Fitting
    from uav_detector.engines.choice import open_engine
    from uav_detector.engines.detector_file import read_detector
    from uav_detector.engines.reference import verify
    from uav_detector.recognition.loading import model_for, open_crop_embedder

    model = model_for(classifier, model)
    with closing(open_engine(model)) as opened:
        input_wh = Fitting(opened.info, detector).input_size(size_wh)
        found = "{} at {}x{} on {}".format(opened.info.architecture, *input_wh, opened.name)
        embedder, built = open_crop_embedder(model), opened.is_built(input_wh)
        if embedder:
            built &= embedder.engine.is_built()
            embedder.engine.close()
        if not built:
            named = f" --model {model.model}" if model.model else ""
            remedy = "run `uav-detector engine build --camera {}x{}{}`".format(*size_wh, named)
            return Finding(FAULT, f"{found} is not built", remedy)
        if verify(opened, opened.prepare(input_wh), read_detector(model_path(model.model))) is None:
            is_yolo = isinstance(opened.info, YoloInfo)
            remedy = "install onnxruntime" if is_yolo else "run `uav-detector engine calibrate`"
            return Finding(WARNING, f"{found} is not verified", remedy)
    if not opened.on_gpu and "tegra" in platform.release():
        return Finding(WARNING, found, "install TensorRT, or start the container with the GPU")
    return Finding(OK, f"{found} agrees with its reference outputs")


def gallery(settings: ClassifierSettings, model: ModelSettings) -> Finding:
    """Check the gallery that a flight would use."""
    from uav_detector.recognition.calibration import FIXED
    from uav_detector.recognition.gallery import Gallery
    from uav_detector.recognition.loading import chosen_gallery, embedder_info, model_for

    path = chosen_gallery(settings, model)
    stored = Gallery.load(path)
    found = f"{path} has {len(set(stored.examples.labels))} sub-class(es)"
    if stored.fingerprint != embedder_info(model_for(settings, model)).fingerprint:
        return Finding(
            WARNING, f"{found}, from another embedder", "run `uav-detector gallery carry`"
        )
    if stored.calibration.method == FIXED:
        remedy = "add examples of other objects, or from other flights"
        return Finding(WARNING, f"{found}, and too few examples to set its thresholds", remedy)
    return Finding(OK, found)
