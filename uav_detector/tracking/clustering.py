"""Numbers for unknown tracks that resemble each other."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from uav_detector.core.detections import Detections
from uav_detector.core.labels import class_of, subclass_of
from uav_detector.recognition.clusters import Clusters, numbered
from uav_detector.tracking.table import TrackTable, of_objects


def cluster(
    tracks: TrackTable, slots: np.ndarray, objects: Detections, clusters: Clusters
) -> Detections:
    """Give unknown tracks their numbers. One joins once, and then waits for its like."""
    labels = objects.labels.tolist()
    for row in np.flatnonzero(of_objects(tracks.unknown, slots)).tolist():
        slot, label = slots[row], labels[row]
        if not subclass_of(label):  # of no class in the gallery
            continue
        if tracks.clusters[slot] <= 0:
            ask = clusters.number_near if tracks.clusters[slot] else clusters.join
            tracks.clusters[slot] = ask(class_of(label), tracks.embeddings[slot]) or -1
        labels[row] = numbered(label, max(int(tracks.clusters[slot]), 0))
    return replace(objects, labels=np.array(labels, str))
