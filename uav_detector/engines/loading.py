"""The classifier that a model and a gallery make together."""

from __future__ import annotations

from uav_detector.engines.model_file import read_model
from uav_detector.errors import UserError
from uav_detector.perception.classifier import Classifier
from uav_detector.perception.gallery import Gallery
from uav_detector.perception.settings import ClassifierSettings, ModelSettings
from uav_detector.shipped import gallery_path, model_path


def load_classifier(settings: ClassifierSettings, model: ModelSettings) -> Classifier:
    """Load the gallery, and check that it belongs to the model."""
    info, path = read_model(model_path(model.model)).info, gallery_path(settings.gallery)
    gallery = Gallery.load(path)
    if gallery.fingerprint != info.fingerprint:
        raise UserError(
            f"{path} was made with another model; make one for this model with "
            f"`uav-detector gallery build SOURCE -o FILE --model {model_path(model.model)}`"
        )
    return Classifier(gallery, info.classes)
