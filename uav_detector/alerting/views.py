"""The pictures of an alerted object, from which naming it makes examples.

Only the detector holds pixels, so they are asked for by frame and arrive a little later.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from uav_detector.core import boxes
from uav_detector.core.clock import SECOND
from uav_detector.core.detections import Detections
from uav_detector.core.latest import keep_latest
from uav_detector.recognition.examples import Examples
from uav_detector.recognition.patches import Patch
from uav_detector.recognition.relative_size import relative_sizes
from uav_detector.tracking.table import TrackTable

MOST_A_FRAME = 12
_VIEWS = 4  # of an object
_SPACING, _RETRY = SECOND * 7 // 10, SECOND // 5
KEPT_VIEWS = 100  # objects


class Sighting(NamedTuple):
    """What an example needs besides its patch."""

    embedding: list[float]
    size: float
    relative_size: float
    at_edge: bool


class Views:
    """A few views, spread in time, of each of the latest alerts."""

    def __init__(self) -> None:
        self.by_track: dict[int, list[tuple[Sighting, Patch]]] = {}
        self._asked: dict[tuple[int, int], Sighting] = {}  # by track and frame
        self._asked_at: dict[int, int] = {}

    def wanted(
        self, objects: Detections, alerted: np.ndarray, tracks: TrackTable, now: int
    ) -> dict[int, list[float]]:
        """Return the boxes to cut from this frame, by alert. `alerted` gives each row's, or 0."""
        at_edge = boxes.at_edge(objects.boxes, objects.frame.size_wh)
        rows: dict[int, int] = {}
        for row in np.flatnonzero(alerted).tolist():
            track = int(alerted[row])
            held = len(self.by_track.get(track, ()))
            since = now - self._asked_at.get(track, now - _SPACING)
            if since >= _RETRY and not held:
                rows = {track: row, **rows}  # a first picture goes before any other
            elif since >= _SPACING and held < _VIEWS and not at_edge[row]:
                rows[track] = row
        rows = dict(list(rows.items())[:MOST_A_FRAME])
        measured = relative_sizes(objects) if rows else np.empty(0)
        for track, row in rows.items():
            size = float(boxes.seen_sizes(objects.boxes[row], objects.frame.scale))
            [embedding] = tracks.embeddings[tracks.ids == objects.tracks[row]].tolist()
            self._asked[track, objects.frame.sequence] = Sighting(
                embedding, size, float(measured[row]), bool(at_edge[row])
            )
            self._asked_at[track] = now
        keep_latest(self._asked, KEPT_VIEWS)
        keep_latest(self._asked_at, 20 * KEPT_VIEWS)
        return {track: objects.boxes[row].tolist() for track, row in rows.items()}

    def asked(self, track: int, sequence: int) -> Sighting | None:
        """Return, once, the sighting for which a patch was asked."""
        return self._asked.pop((track, sequence), None)

    def add(self, track: int, sighting: Sighting, patch: Patch) -> None:
        """Keep a view."""
        self.by_track.setdefault(track, []).append((sighting, patch))
        # Older alerts give up their pixels, but are not asked about again.
        for old in list(self.by_track)[-KEPT_VIEWS - 1 : -KEPT_VIEWS]:
            self.by_track[old] = [(sighting, Patch(b"", patch.box))] * _VIEWS
        keep_latest(self.by_track, 20 * KEPT_VIEWS)

    def has_let_go(self, track: int) -> bool:
        """Tell whether an alert has had views, which newer ones have pushed out."""
        return any(not patch.jpeg for _, patch in self.by_track.get(track, ()))

    def examples(self, track: int, label: str, clip: str) -> Examples | None:
        """Return an alert's views under a label, if any are held."""
        held = [(sighting, patch) for sighting, patch in self.by_track.get(track, ()) if patch.jpeg]
        held = [(sighting, patch) for sighting, patch in held if any(sighting.embedding)]
        if not held:
            return None
        embeddings, sizes, measured, at_edge = zip(*(sighting for sighting, _ in held))
        return Examples(
            labels=np.full(len(held), label),
            embeddings=np.array(embeddings, np.float32),
            sizes=np.array(sizes),
            relative_sizes=np.array(measured),
            weights=np.ones(len(held)),
            clips=np.full(len(held), clip),
            tracks=np.full(len(held), str(track)),
            detected=np.ones(len(held), bool),
            at_edge=np.array(at_edge),
            jpegs=np.array([patch.jpeg for _, patch in held], object),
            boxes=np.array([patch.box for _, patch in held], np.float32),
            individual=np.ones(len(held), bool),
        )
