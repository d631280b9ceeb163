"""The decision from a track's evidence: whether it is an object, and whether an unknown one."""

from __future__ import annotations

import math

import numpy as np

from uav_detector.alerting.settings import AlertSettings
from uav_detector.core.clock import SECOND
from uav_detector.recognition.classifier import novelty_of
from uav_detector.tracking.table import TrackTable

_LONGEST_SIGHTING = 0.25  # seconds that one frame can stand for
_CUT_SHARE = 0.25  # of that: the first sliver of a vehicle looks much like a person
_MEMORY = 2.0  # seconds; a longer look at the same thing tells no more
_EVEN_SCORE = 0.2  # at which a detection is as likely to be an object as not
_SUREST_CROP = 4.0  # log odds; the crop embedder's count as much as the detector's
_PROOF = 0.6  # log odds times seconds
# Log odds. Of held-out detections, 6% of the familiar are no object, and 41% of the novel.
_NOVEL_DOUBT = 2.0
_CROP_PATIENCE = 1.5  # seconds after which a track is decided without a crop
_ENOUGH_VIEWS, _HASTE = 6.0, 0.8  # whole ones; each that a track lacks raises its bar by so much


def sighted(
    tracks: TrackTable,
    slots: np.ndarray,
    scores: np.ndarray,
    interval: int,
    cut: np.ndarray | bool = False,
) -> None:
    """Add a frame's scores to their tracks. Some objects are `cut` by the frame's edge."""
    seconds = min(interval / SECOND, _LONGEST_SIGHTING) * np.where(cut, _CUT_SHARE, 1)
    tracks.seconds[slots] += seconds
    share = seconds / np.minimum(tracks.seconds[slots], _MEMORY)
    tracks.scores[slots] += share * (scores - tracks.scores[slots])


def decide(
    tracks: TrackTable,
    slots: np.ndarray,
    settings: AlertSettings,
    false_unknown_rate: float,
    still: bool = False,
) -> None:
    """Write `confirmed` and `unknown`. The one look at a `still` is all that there will be.

    A sure object is confirmed at once, and a faint one over seconds. A margin is calibrated on
    known objects, so the bar that only `false_alert_rate` of them pass follows from the gallery's
    own rate.
    """
    scores = tracks.scores[slots].clip(0.01, 0.99)
    seconds = np.full(len(slots), np.inf) if still else tracks.seconds[slots] + 1e-6
    odds = np.log(scores / (1 - scores) * (1 - _EVEN_SCORE) / _EVEN_SCORE)
    odds += tracks.object_logits[slots].clip(-_SUREST_CROP, _SUREST_CROP)
    needed = _PROOF / np.minimum(seconds, _MEMORY)
    proven = odds > needed
    proven &= (tracks.views[slots] > 0) | (seconds > _CROP_PATIENCE)
    floors = (seconds >= settings.alert_seconds) & (tracks.scores[slots] >= settings.alert_score)
    tracks.confirmed[slots] = confirmed = proven & floors

    margins, bar = tracks.margins[slots], math.log(false_unknown_rate / settings.false_alert_rate)
    lacking = 0 if still else np.maximum(_ENOUGH_VIEWS - tracks.weights[slots], 0)
    novel = (margins > bar + _HASTE * lacking) & (novelty_of(margins) > settings.alert_novelty)
    doubt = _NOVEL_DOUBT * (tracks.object_logits[slots] != 0)  # where the crop embedder has a say
    novel &= tracks.legible[slots] & (odds - doubt > needed)
    tracks.unknown[slots] = (confirmed & novel) | (tracks.unknown[slots] & (margins > 0))
