"""What a track's sightings add up to."""

from __future__ import annotations

import numpy as np

from uav_detector.core import boxes
from uav_detector.core.clock import SECOND
from uav_detector.core.detections import Detections
from uav_detector.recognition.classifier import Classification
from uav_detector.tracking.table import TrackTable

_MEMORY = 3.0  # seconds that the mean runs over
_STRONGEST = 3.0  # no one sighting counts for more log odds than this
# A sighting that the frame's edge cuts counts for little, and is expected to look novel.
_EDGE_WEIGHT, _EDGE_TIME, _EDGE_ALLOWANCE = 0.05, 0.5, 6.0
_EDGE_MARGIN = 8.0  # input pixels: the box of a cut object often stops short of the edge
_LONGEST_SIGHTING = 0.25  # seconds that one sighting can stand for
_LONGEST_LEAD = 8.0  # sightings by which a name can lead
_SMALL_VOTE = 0.1  # of a sighting that is too small to classify


def smooth(
    tracks: TrackTable,
    slots: np.ndarray,
    objects: Detections,
    classified: Classification,
    interval: int,
    confirmation: float,
) -> Classification:
    """Add a frame's sightings to their tracks, and return what each object's track has settled on.

    A track is confirmed after `confirmation` seconds. An object without one keeps its own.
    """
    tracked = slots >= 0
    own, slots = Classification(*(column[tracked] for column in classified)), slots[tracked]
    frame = objects.frame
    cut = boxes.at_edge(objects.boxes[tracked], frame.size_wh, _EDGE_MARGIN / frame.scale)
    weights = np.where(cut, _EDGE_WEIGHT, 1)
    seconds = own.legible * min(interval / SECOND, _LONGEST_SIGHTING)
    tracks.seconds[slots] += seconds * np.where(cut, _EDGE_TIME, 1)
    tracks.confirmed[slots] = tracks.seconds[slots] >= confirmation - 1e-6
    tracks.weights[slots] = held = np.minimum(tracks.weights[slots] + weights * seconds, _MEMORY)
    share = np.where(held > 0, weights * seconds / np.maximum(held, 1e-12), 1)
    tracks.scores[slots] += share * (objects.scores[tracked] - tracks.scores[slots])
    margins = (own.margins - _EDGE_ALLOWANCE * cut).clip(-_STRONGEST, _STRONGEST)
    tracks.margins[slots] += share * (margins - tracks.margins[slots])
    votes = np.where(own.legible, weights, _SMALL_VOTE)
    _vote(tracks.nearest, tracks.nearest_leads, slots, own.nearest, votes)
    _vote(tracks.class_names, tracks.class_leads, slots, own.classes, votes)
    settled = Classification(
        legible=tracks.seconds[slots] > 0,
        margins=tracks.margins[slots],
        nearest=tracks.nearest[slots].astype(str),
        classes=tracks.class_names[slots].astype(str),
    )
    order = np.where(tracked, np.cumsum(tracked) - 1, len(slots) + np.arange(len(tracked)))
    return Classification(*(np.concatenate(pair)[order] for pair in zip(settled, classified)))


def _vote(
    leaders: np.ndarray, leads: np.ndarray, slots: np.ndarray, names: np.ndarray, votes: np.ndarray
) -> None:
    """Keep, for each slot, the name that has led lately."""
    lead = leads[slots] + np.where(leaders[slots] == names, votes, -votes)
    leaders[slots[lead < 0]] = names[lead < 0]
    leads[slots] = np.minimum(abs(lead), _LONGEST_LEAD)
