"""What every kind of bag file gives."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple, Protocol

LARGEST_RECORD = 1 << 30  # bytes


class Topic(NamedTuple):
    """What a bag holds under one name."""

    msgtype: str
    msgcount: int


class Record(NamedTuple):
    """A message that has yet to be decoded.

    `decode(stamp_only=True)` gives just its header's stamp, which is far quicker for a long one.
    """

    topic: str
    time: int  # when it was recorded, in nanoseconds
    decode: Callable[..., Any]


class Index(NamedTuple):
    """A file's topics, and the times of its first and last message where it has any."""

    topics: dict[str, Topic]
    times: tuple[int, ...]


class BagFile(Protocol):
    """Both methods may raise anything: each storage and decompressor has errors of its own."""

    def index(self) -> Index:
        """Return what the file holds."""

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield the messages of these topics in the order recorded."""
