"""ROS 1 bags. One that `rosbag record` never closed has no index, and is read from its start."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from rosbags.rosbag1.reader import Header, Reader, ReaderError, RecordType, decompressors
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.msg import normalize_msgtype

from uav_detector.io.bags.records import LARGEST_RECORD, Index, Record, Topic

_MAGIC = b"#ROSBAG V2.0\n"


class _Connection(NamedTuple):
    topic: str
    msgtype: str
    definition: str


class Ros1File:
    """See `BagFile`."""

    def __init__(self, path: Path, report: Callable[[str], None]) -> None:
        self._path, self._report = path, report
        self._is_indexed = False

    def index(self) -> Index:
        """See `BagFile.index`."""
        with suppress(Exception), Reader(self._path) as reader:
            topics = {n: Topic(t.msgtype or "", t.msgcount) for n, t in reader.topics.items()}
            self._is_indexed = True
            return Index(topics, (reader.start_time, reader.end_time) if topics else ())
        counts: Counter[tuple[str, str]] = Counter()
        span: tuple[int, ...] = ()
        for connection, time, _ in self._scanned():
            counts[connection[:2]] += 1
            span = (min(time, *span), max(time, *span)) if span else (time, time)
        return Index({topic: Topic(kind, n) for (topic, kind), n in counts.items()}, span)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """See `BagFile.records`."""
        for connection, time, data in (
            self._indexed(topics) if self._is_indexed else self._scanned()
        ):
            if connection.topic in topics:
                yield Record(connection.topic, time, partial(_decode, connection, data))

    def _indexed(self, topics: Collection[str]) -> Iterator[tuple[_Connection, int, bytes]]:
        with Reader(self._path) as reader:
            wanted = [c for c in reader.connections if c.topic in topics]
            for c, time, data in reader.messages(wanted) if wanted else ():
                yield _Connection(c.topic, c.msgtype, c.msgdef.data), time, data

    def _scanned(self) -> Iterator[tuple[_Connection, int, bytes]]:
        connections: dict[int, _Connection] = {}
        with self._path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ReaderError("it does not begin as a ROS 1 bag does")
            with suppress(Exception):  # it ends where the power went
                for header, data in _stored(file):
                    kind = header.get_uint8("op")
                    if kind == RecordType.CONNECTION:
                        about = Header.read(BytesIO(len(data).to_bytes(4, "little") + data))
                        connections[header.get_uint32("conn")] = _Connection(
                            "/" + header.get_string("topic").lstrip("/"),
                            normalize_msgtype(about.get_string("type")),
                            about.get_string("message_definition"),
                        )
                    elif kind == RecordType.MSGDATA:
                        yield connections[header.get_uint32("conn")], header.get_time("time"), data
                    elif kind == RecordType.CHUNK_INFO:  # the index, which follows every message
                        return
        self._report(f"{self._path} is cut short (it has no index); its last moments are lost")


def _stored(file: BinaryIO) -> Iterator[tuple[Header, bytes]]:
    """Yield the records of a file, and those in its chunks."""
    while size := file.read(4):
        header = Header.read(BytesIO(size + _exactly(file, size)))
        size = file.read(4)
        if header.get_uint8("op") != RecordType.CHUNK:
            yield header, _exactly(file, size)
        # A plain chunk's records simply follow. The open chunk's size is still 0.
        elif (compression := header.get_string("compression")) != "none":
            yield from _stored(BytesIO(decompressors[compression](_exactly(file, size))))


def _exactly(file: BinaryIO, size: bytes) -> bytes:
    count = int.from_bytes(size, "little")
    if len(size) < 4 or count > LARGEST_RECORD or len(data := file.read(count)) < count:
        raise EOFError
    return data


@cache
def _deserializer(msgtype: str, definition: str) -> Callable[[bytes, str], Any]:
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(definition, msgtype))
    return store.deserialize_ros1


def _decode(connection: _Connection, data: bytes, stamp_only: bool = False) -> Any:
    message = _deserializer(*connection[1:])(data, connection.msgtype)
    return message.header.stamp if stamp_only else message
