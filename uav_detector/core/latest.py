"""Memory that does not grow with a flight."""

from __future__ import annotations


def keep_latest(entries: dict, most: int) -> None:
    """Delete a dictionary's oldest entries, down to `most`."""
    while len(entries) > most:
        del entries[next(iter(entries))]
