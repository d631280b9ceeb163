"""What a track's views add up to."""

from __future__ import annotations

import numpy as np

from uav_detector.core.clock import SECOND
from uav_detector.recognition.classifier import Classification
from uav_detector.recognition.prototypes import unit
from uav_detector.tracking.table import TrackTable, of_objects

VIEW_SPACING = SECOND // 5  # views that are closer than this count as one
_MEMORY = 12.0  # views that a mean runs over
_STRONGEST = 6.0  # no one view counts for more of a margin than this
_LEAST_WEIGHT = 0.15  # of a view that is cut, or too small to classify
_LONGEST_LEAD = 4.0  # views by which a name can lead


def smooth(
    tracks: TrackTable, slots: np.ndarray, views: Classification, embeddings: np.ndarray, now: int
) -> None:
    """Add a view to each of these tracks."""
    fresh = np.minimum((now - tracks.viewed[slots]) / VIEW_SPACING, 1)
    fresh[tracks.views[slots] == 0] = 1
    tracks.viewed[slots], tracks.usual_sizes[slots] = now, views.usual_sizes
    share = _share(tracks.views, slots, fresh)
    tracks.object_logits[slots] += share * (views.object_logits - tracks.object_logits[slots])

    # Views that were too small count for nothing once there is a larger one.
    tracks.weights[slots[views.legible & ~tracks.legible[slots]]] = 0
    tracks.legible[slots] |= views.legible
    counted = views.legible == tracks.legible[slots]
    weights = fresh * counted * np.maximum(views.whole * views.legible, _LEAST_WEIGHT)
    share = _share(tracks.weights, slots, weights)
    margins = views.margins.clip(-_STRONGEST, _STRONGEST)
    tracks.margins[slots] += share * (margins - tracks.margins[slots])
    mean = tracks.embeddings[slots]
    tracks.embeddings[slots] = unit(mean + share[:, None] * (embeddings - mean))
    _vote(tracks.nearest, tracks.nearest_leads, slots, views.nearest, weights)
    others = np.where(views.classes == views.head_classes, "", views.classes)
    _vote(tracks.overruled, tracks.overruled_leads, slots, others, weights)


def vote_classes(tracks: TrackTable, slots: np.ndarray, heads: np.ndarray, interval: int) -> None:
    """Add the head's choices in a frame, which come far more often than views."""
    _vote(
        tracks.head_names, tracks.head_leads, slots, heads, np.minimum(interval / VIEW_SPACING, 1)
    )
    overruled = tracks.overruled[slots]
    tracks.class_names[slots] = np.where(
        overruled.astype(bool), overruled, tracks.head_names[slots]
    )


def settled(tracks: TrackTable, slots: np.ndarray, head_classes: np.ndarray) -> Classification:
    """Return what each object's track has settled on. Until it has a view, that is its class."""
    viewed = of_objects(tracks.views, slots) > 0
    classes = np.where(slots >= 0, tracks.class_names[slots], head_classes).astype(str)
    return Classification(
        legible=of_objects(tracks.legible, slots),
        whole=np.ones(len(slots)),
        object_logits=of_objects(tracks.object_logits, slots),
        margins=of_objects(tracks.margins, slots),
        nearest=np.where(viewed, tracks.nearest[slots], classes).astype(str),
        classes=classes,
        head_classes=head_classes,
        usual_sizes=of_objects(tracks.usual_sizes, slots),
    )


def _share(held: np.ndarray, slots: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Add weights to those that means hold, and return the new values' shares of them."""
    held[slots] = np.minimum(held[slots] + weights, _MEMORY)
    return weights / np.maximum(held[slots], 1e-12)


def _vote(
    leaders: np.ndarray, leads: np.ndarray, slots: np.ndarray, names: np.ndarray, votes: np.ndarray
) -> None:
    """Keep, for each slot, the name that has led lately."""
    lead = leads[slots] + np.where(leaders[slots] == names, votes, -votes)
    leaders[slots[lead < 0]] = names[lead < 0]
    leads[slots] = np.minimum(abs(lead), _LONGEST_LEAD)
