"""The track table: all that is known of each track, as parallel arrays."""

from __future__ import annotations

import numpy as np

CAPACITY = 2048  # tracks; an object beyond that is published without one


class TrackTable:
    """A track lives in a slot of every column, and a slot whose id is 0 is free.

    The columns are grouped by the step that writes them. Within a frame, a step reads only its own
    and those above. `start` clears a slot in all of them, so a new column needs no more than its
    line here. Times are the clock's nanoseconds. `dimensions` are those of the gallery.
    """

    def __init__(self, last_id: int = 0, dimensions: int = 0, size: int = CAPACITY) -> None:
        self.last_id = last_id

        # track
        self.ids, self.hits = np.zeros((2, size), np.int64)
        self.born, self.seen = np.zeros((2, size), np.int64)
        self.missed = np.zeros(size, np.int64)  # for how long, while it was in view
        self.classes = np.zeros(size, np.int64)  # the head's latest
        self.boxes = np.zeros((size, 4))  # in the latest frame's pixels
        self.velocities = np.zeros((size, 2))  # over the ground, in pixels a second
        self.seen_boxes = np.zeros((size, 4))  # at its latest sighting, in that frame's pixels
        self.drifts = np.zeros((size, 2))  # across the picture, in pixels a second
        self.appearances = np.zeros((size, 0), np.float32)  # the mean of the detector's embeddings
        self.positions = np.zeros((size, 3))  # at its latest sighting; NaN for none

        # match
        self.asked = np.zeros(size, np.int64)  # when it last asked for a crop
        self.answered = np.zeros(size, bool)  # whether the next two wait to be matched
        self.crop_embeddings = np.zeros((size, dimensions), np.float32)
        self.crop_logits = np.zeros((size, 2), np.float32)

        # smooth: its views, which are the sightings that were matched
        self.viewed = np.zeros(size, np.int64)  # when the latest was
        self.views = np.zeros(size)  # how many are in the next mean; close ones count as one
        self.object_logits = np.zeros(size)
        self.legible = np.zeros(size, bool)  # whether one was large enough to classify
        self.weights = np.zeros(size)  # how many such, and whole, are in the next two means
        self.margins = np.zeros(size)  # see `Classification`
        self.embeddings = np.zeros((size, dimensions), np.float32)
        # Names that lead, and by how much: the sub-class, the head's class, and any other class
        # that the gallery gives it.
        self.nearest, self.head_names, self.overruled = np.zeros((3, size), object)
        self.nearest_leads, self.head_leads, self.overruled_leads = np.zeros((3, size))
        self.class_names = np.zeros(size, object)  # the last of those, or else the head's
        self.usual_sizes = np.zeros(size)  # the relative size of the latest view's sub-class

        # decide
        self.seconds = np.zeros(size)  # for which it has been detected
        self.scores = np.zeros(size)  # the mean of late
        self.confirmed = np.zeros(size, bool)  # that it is an object
        self.unknown = np.zeros(size, bool)  # and that it is none of the gallery's

        # cluster
        self.clusters = np.zeros(size, np.int64)  # its number, or -1 while it is alone in one

        # alert
        self.alerts = np.zeros(size, np.int64)  # the track under which its object alerted

    def start(self, count: int, now: int) -> np.ndarray:
        """Return the slots of new tracks, as many of `count` as there is room for."""
        slots = np.flatnonzero(self.ids == 0)[:count]
        for column in vars(self).values():
            if isinstance(column, np.ndarray):
                column[slots] = 0
        self.ids[slots], self.born[slots] = self.last_id + 1 + np.arange(len(slots)), now
        self.last_id += len(slots)
        return slots


def of_objects(column: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Return a column's value for each object of a frame, and zero for those without a track."""
    return np.where(slots >= 0, column[slots], column.dtype.type(0))
