"""The files that a bag is stored in. What power loss left of one is read as far as it is whole."""

from __future__ import annotations

import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import zstandard
from mcap import records as mcap
from mcap.reader import SeekingReader
from mcap.stream_reader import StreamReader, breakup_chunk

from uav_detector.io.bags.records import LARGEST_RECORD, BagFile, Index, Record, Topic
from uav_detector.io.bags.ros1 import Ros1File
from uav_detector.io.bags.splits import ROS1
from uav_detector.io.bags.types import BagTypes
from uav_detector.messages import px4

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_STAMP_BYTES = 12  # CDR's own four, and the stamp with which a header begins


def open_file(path: Path, types: BagTypes, report: Callable[[str], None]) -> BagFile:
    """Return a reader for one file, which passes `report` whatever it has to leave out."""
    if path.name.endswith(ROS1):
        return Ros1File(path, report)
    kind = _Sqlite if path.name.endswith((".db3", ".db3.zstd")) else _Mcap
    return kind(path, types, report)


class _Ros2:
    def __init__(self, path: Path, types: BagTypes, report: Callable[[str], None]) -> None:
        self._path, self._types, self._report = path, types, report

    def _decode(self, data: bytes, msgtype: str, stamp_only: bool = False) -> Any:
        if data.startswith(_ZSTD_MAGIC):  # no CDR message begins so
            data = zstandard.decompress(data, LARGEST_RECORD)
        if msgtype in px4.STANDARD:
            return px4.from_px4(self._types, msgtype, bytes(data))
        if stamp_only:
            data, msgtype = data[:_STAMP_BYTES], "builtin_interfaces/msg/Time"
        return self._types.store.deserialize_cdr(data, msgtype)

    @contextmanager
    def _stream(self) -> Iterator[IO[bytes]]:
        with (
            zstandard.open(self._path) if self._path.suffix == ".zstd" else self._path.open("rb")
        ) as stream:
            yield stream


class _Exact:
    """The MCAP library takes a short read for a whole record."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def read(self, size: int) -> bytes:
        data = self._stream.read(size) if size <= LARGEST_RECORD else b""
        if len(data) < size:
            raise EOFError("it ends in the middle of a record")
        return data


class _Mcap(_Ros2):
    def index(self) -> Index:
        with suppress(Exception), self._path.open("rb") as file:
            summary = SeekingReader(file, record_size_limit=LARGEST_RECORD).get_summary()
            if summary and summary.channels and (totals := summary.statistics):
                topics: dict[str, Topic] = {}
                for key, channel in summary.channels.items():
                    count = totals.channel_message_counts.get(key, 0)
                    count += topics.get(channel.topic, ("", 0))[1]
                    topics[channel.topic] = Topic(summary.schemas[channel.schema_id].name, count)
                times = (totals.message_start_time, totals.message_end_time)
                return Index(topics, times if totals.message_count else ())
        counts: Counter[tuple[str, str]] = Counter()
        span: tuple[int, ...] = ()
        for topic, msgtype, message in self._messages():
            counts[topic, msgtype] += 1
            span = (span[0] if span else message.log_time, message.log_time)
        return Index({topic: Topic(kind, n) for (topic, kind), n in counts.items()}, span)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        for topic, msgtype, message in self._messages():
            if topic in topics:
                yield Record(topic, message.log_time, partial(self._decode, message.data, msgtype))

    def _messages(self) -> Iterator[tuple[str, str, mcap.Message]]:
        schemas: dict[int, str] = {}
        channels: dict[int, tuple[str, str]] = {}
        for record in self._stored():
            if isinstance(record, mcap.Schema):
                schemas[record.id] = record.name
            elif isinstance(record, mcap.Channel):
                channels[record.id] = (record.topic, schemas.get(record.schema_id, ""))
            elif isinstance(record, mcap.Message) and record.channel_id in channels:
                yield (*channels[record.channel_id], record)

    def _stored(self) -> Iterator[mcap.McapRecord]:
        with self._stream() as stream:
            exact: Any = _Exact(stream)
            stored = StreamReader(exact, emit_chunks=True).records
            yield next(stored)  # without even a header, this is no MCAP file
            try:
                for record in stored:
                    if isinstance(record, mcap.DataEnd):  # only the summary follows
                        return
                    yield from self._unpacked(record)
            except Exception as error:
                self._report(f"{self._path} is cut short ({error}); its last moments are lost")

    def _unpacked(self, record: mcap.McapRecord) -> list[mcap.McapRecord]:
        if not isinstance(record, mcap.Chunk):
            return [record]
        with suppress(Exception):
            if record.uncompressed_size <= LARGEST_RECORD:
                return breakup_chunk(record, validate_crc=True)
        self._report(f"{self._path} has a damaged chunk; the messages in it are lost")
        return []


class _Sqlite(_Ros2):
    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        logs = [Path(f"{self._path}-{kind}") for kind in ("wal", "journal")]
        logs = [log for log in logs if log.exists()]
        with ExitStack() as stack:
            address = f"{self._path.resolve().as_uri()}?immutable=1"
            if logs or self._path.suffix == ".zstd":
                # SQLite recovers what a killed writer committed by writing, so it gets a copy.
                copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), self._path.name)
                with self._stream() as source, copy.open("wb") as target:
                    shutil.copyfileobj(source, target)
                for log in logs:
                    shutil.copyfile(log, copy.with_name(log.name))
                address = copy.as_uri()
            database = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
            database.execute("PRAGMA writable_schema = ON")  # reads on though pages are missing
            yield database

    def _rows(self, database: sqlite3.Connection, columns: str, where: str) -> Iterator[Any]:
        try:
            yield from database.execute(f"SELECT {columns} FROM messages WHERE {where} ORDER BY id")
        except sqlite3.DatabaseError as error:
            self._report(f"{self._path} is cut short ({error}); its last moments are lost")

    def index(self) -> Index:
        counts: Counter[int] = Counter()
        span: tuple[int, ...] = ()
        with self._database() as database:
            listed = database.execute("SELECT id, name, type FROM topics").fetchall()
            for key, time in self._rows(database, "topic_id, timestamp", "1"):
                counts[key] += 1
                span = (span[0] if span else time, time)
        return Index({name: Topic(kind, counts[key]) for key, name, kind in listed}, span)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        with self._database() as database:
            listed = database.execute("SELECT id, name, type FROM topics")
            wanted = {int(k): (n, kind) for k, n, kind in listed if n in topics}
            where = f"topic_id IN ({', '.join(map(str, wanted))})"
            for key, time, data in self._rows(database, "topic_id, timestamp, data", where):
                yield Record(wanted[key][0], time, partial(self._decode, data, wanted[key][1]))
