"""Bags in every storage, and what is left of them when the power goes."""

import shutil
import sqlite3
import subprocess
import sys

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import CompressionType
from mcap.writer import Writer as McapWriter
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from uav_detector.core.errors import BadFrameError, UserError
from uav_detector.io.bags.frames import bag_frames
from uav_detector.io.bags.reader import Bag
from uav_detector.io.bags.types import BagTypes
from uav_detector.messages.common import header, stamp_of
from uav_detector.messages.images import IMAGE, to_image

TYPES = BagTypes()


def frame(index):
    image = np.random.default_rng(index).integers(0, 9, (20, 30, 3), np.uint8)
    return bytes(TYPES.store.serialize_cdr(to_image(TYPES, header(TYPES, index, ""), image), IMAGE))


def write(path, indices, storage=StoragePlugin.SQLITE3, compression=None):
    writer = Writer(path, version=8, storage_plugin=storage)
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection("/cam", IMAGE, typestore=TYPES.store)
        for index in indices:
            writer.write(connection, index, frame(index))
    return next(file for file in path.iterdir() if file.name != "metadata.yaml")


def write_mcap(path, count, **options):
    with path.open("wb") as file:
        writer = McapWriter(file, **{"chunk_size": 6000, **options})
        writer.start()
        channel = writer.register_channel("/cam", "cdr", writer.register_schema(IMAGE, "", b""))
        for index in range(count):
            writer.add_message(channel, index, frame(index), index)
        writer.finish()
    with path.open("rb") as file:
        return make_reader(file).get_summary().chunk_indexes


def stamps(bag):
    return [stamp_of(message) for message in bag.messages("/cam")]


@pytest.mark.parametrize("storage", [StoragePlugin.SQLITE3, StoragePlugin.MCAP])
@pytest.mark.parametrize("compression", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
def test_splits_in_any_storage_read_in_order_without_metadata(tmp_path, storage, compression):
    (tmp_path / "bag").mkdir()
    for split in range(12):
        file = write(tmp_path / f"a_{split}", range(2 * split, 2 * split + 2), storage, compression)
        shutil.move(file, tmp_path / "bag")
    bag = Bag(tmp_path / "bag")
    assert stamps(bag) == list(range(24))
    assert (bag.topics["/cam"].msgcount, bag.losses) == (24, [])


@pytest.mark.parametrize("compression", [CompressionType.NONE, CompressionType.ZSTD])
def test_an_mcap_cut_anywhere_gives_every_whole_chunk(tmp_path, compression):
    path = tmp_path / "a.mcap"
    chunks = write_mcap(path, 40, compression=compression, enable_crcs=False)
    whole = path.read_bytes()
    for cut in np.random.default_rng(0).integers(chunks[0].chunk_start_offset, len(whole), 50):
        path.write_bytes(whole[:cut])
        done = [c.message_end_time for c in chunks if c.chunk_start_offset + c.chunk_length <= cut]
        bag = Bag(path)
        assert stamps(bag) == list(range(max(done, default=-1) + 1))
        assert len(done) == len(chunks) or "cut short" in bag.losses[0]
    path.write_bytes(whole[:-20])  # only the summary is cut
    bag = Bag(path)
    assert (len(stamps(bag)), bag.losses) == (40, [])


def test_a_damaged_chunk_or_an_empty_last_split_costs_only_itself(tmp_path):
    path = tmp_path / "a_0.mcap"
    bad = write_mcap(path, 20)[1]
    data = bytearray(path.read_bytes())
    data[bad.chunk_start_offset + 200] ^= 0xFF
    path.write_bytes(data)
    (tmp_path / "a_1.mcap").touch()
    bag = Bag(tmp_path)
    assert stamps(bag) == [
        i for i in range(20) if not bad.message_start_time <= i <= bad.message_end_time
    ]
    assert len(bag.losses) == 2


KILLED_WRITER = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.execute(f"PRAGMA journal_mode = {sys.argv[2]}")
database.execute("PRAGMA cache_size = 1")
again = "INSERT INTO messages SELECT NULL, topic_id, timestamp, data FROM messages"
database.execute(again)
database.execute("BEGIN")
for _ in range(4):
    database.execute(again)
os.kill(os.getpid(), 9)
"""


@pytest.mark.parametrize("journal", ["WAL", "DELETE", "MEMORY"])
def test_an_sqlite_bag_whose_writer_was_killed_gives_what_it_committed(tmp_path, journal):
    file = write(tmp_path / "bag", range(5))
    assert subprocess.call([sys.executable, "-c", KILLED_WRITER, file, journal]) == -9
    before = {path: path.read_bytes() for path in file.parent.iterdir()}
    read = stamps(Bag(tmp_path / "bag"))
    assert read[:10] == [*range(5)] * 2
    assert len(read) == 10 or journal == "MEMORY"  # which cannot take back what it had spilt
    assert before == {path: path.read_bytes() for path in file.parent.iterdir()}


def test_a_damaged_message_is_one_bad_frame(tmp_path):
    with sqlite3.connect(write(tmp_path / "bag", range(3))) as database:
        database.execute("UPDATE messages SET data = substr(data, 1, 40) WHERE timestamp = 1")
    first, second, third = bag_frames(Bag(tmp_path / "bag"), "/cam", {})
    assert first.load().shape == third.load().shape
    with pytest.raises(BadFrameError, match="no valid"):
        second.load()


def test_a_folder_without_storage_is_no_bag(tmp_path):
    with pytest.raises(UserError, match="not a readable bag"):
        Bag(tmp_path)
