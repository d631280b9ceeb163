"""The track table: all that is known of each track, as parallel arrays."""

from __future__ import annotations

import numpy as np

CAPACITY = 2048  # tracks; an object beyond that is published without one


class TrackTable:
    """A track lives in a slot of every column, and a slot whose id is 0 is free.

    The columns are grouped by the step that writes them. A step reads only its own and those
    above. `start` clears a slot in all of them, so a new column needs no more than its line here.
    Times are the clock's nanoseconds.
    """

    def __init__(self, last_id: int = 0) -> None:
        self.last_id = last_id

        # track
        self.ids, self.hits = np.zeros((2, CAPACITY), np.int64)
        self.born, self.seen = np.zeros((2, CAPACITY), np.int64)
        self.missed = np.zeros(CAPACITY, np.int64)  # for how long, while it was in view
        self.classes = np.zeros(CAPACITY, np.int64)  # the head's latest
        self.boxes = np.zeros((CAPACITY, 4))  # in the latest frame's pixels
        self.velocities = np.zeros((CAPACITY, 2))  # over the ground, in pixels a second
        self.appearances = np.zeros((CAPACITY, 0), np.float32)  # the mean of its embeddings
        self.positions = np.zeros((CAPACITY, 3))  # at its latest sighting; NaN for none

        # smooth
        self.seconds = np.zeros(CAPACITY)  # for which it has been large enough to classify
        self.confirmed = np.zeros(CAPACITY, bool)  # whether that is long enough to act on
        self.scores, self.margins = np.zeros((2, CAPACITY))  # means; see `Classification`
        self.weights = np.zeros(CAPACITY)  # seconds of sightings in those means
        self.nearest, self.class_names = np.zeros((2, CAPACITY), object)  # those that lead, and
        self.nearest_leads, self.class_leads = np.zeros((2, CAPACITY))  # by how many sightings

        # cluster
        self.clusters = np.zeros(CAPACITY, np.int64)  # its number, or -1 while it is alone in one

        # alert
        self.alerts = np.zeros(CAPACITY, np.int64)  # the track under which its object alerted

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
