"""H.264 and H.265 in the three messages that carry them."""

import re

import pytest
from support.footage import numbers, packets

from uav_detector import open_source
from uav_detector.io.bags.writer import BagWriter
from uav_detector.messages.common import header
from uav_detector.messages.images import COMPRESSED_IMAGE, FFMPEG_PACKET, FOXGLOVE_VIDEO

START, TENTH = 1_700_000_000 * 10**9, 10**8


def recorded(path, msgtype, form, stored):
    """Return the frames of a bag of these packets, each with the tenths of its stamp."""
    with BagWriter(path) as bag:
        for index, (tenths, data) in enumerate(stored):
            head = header(bag.types, START + tenths * TENTH, "camera")
            size = {"width": 96, "height": 64, "pts": 0, "flags": 0, "is_bigendian": False}
            fields = {
                COMPRESSED_IMAGE: {"header": head, "format": form},
                FOXGLOVE_VIDEO: {"timestamp": head.stamp, "frame_id": "camera", "format": form},
                FFMPEG_PACKET: {"header": head, "encoding": form, **size},
            }[msgtype]
            message = bag.types[msgtype](data=bag.types.octets(data), **fields)
            bag.write("/camera/video", START + index * TENTH, message)
    return list(open_source(path))


def assert_shown(frames, expected):
    assert numbers(frames) == expected
    assert [frame.name for frame in frames] == [*range(len(expected))]
    assert all(n is None or f.stamp == START + n * TENTH for f, n in zip(frames, expected))


@pytest.mark.parametrize(
    ("msgtype", "form", "encoder"),
    [
        (COMPRESSED_IMAGE, "h264", "libx264"),
        (COMPRESSED_IMAGE, "H265", "libx265"),
        (FOXGLOVE_VIDEO, "h264", "libx264"),
        (FOXGLOVE_VIDEO, "h265", "libx265"),
        (FFMPEG_PACKET, "libx264", "libx264"),
        (FFMPEG_PACKET, "hevc;yuv420p;bgr8;bgr8", "libx265"),
    ],
)
def test_each_message_gives_its_frame(tmp_path, msgtype, form, encoder):
    frames = recorded(tmp_path / "bag", msgtype, form, packets(encoder, reordered=False))
    assert_shown(frames, [*range(16)])


@pytest.mark.parametrize("stamped", ["as shown", "as stored"])
def test_b_frames_come_in_the_order_shown(tmp_path, stamped):
    stored = packets("libx264", reordered=True)
    assert stored != sorted(stored)
    if stamped == "as stored":
        stored = [(index, data) for index, (_, data) in enumerate(stored)]
    assert_shown(recorded(tmp_path / "bag", FFMPEG_PACKET, "h264_nvenc", stored), [*range(16)])


@pytest.mark.parametrize("reordered", [False, True])
@pytest.mark.parametrize("encoder", ["libx264", "libx265"])
def test_frames_before_the_first_key_frame_are_skipped(tmp_path, encoder, reordered):
    frames = recorded(tmp_path / "bag", FFMPEG_PACKET, encoder, packets(encoder, reordered)[3:])
    assert_shown(frames, [None] * 5 + [*range(8, 16)])


def test_parameters_in_a_message_of_their_own_are_no_frame(tmp_path):
    (_, first), *rest = packets("libx264", reordered=False)
    at = re.search(b"\0\0\1\x65", first).start()
    stored = [(0, first[:at]), (0, first[at:]), *rest]
    assert_shown(recorded(tmp_path / "bag", COMPRESSED_IMAGE, "h264", stored), [*range(16)])


@pytest.mark.parametrize("damage", [b"", b"junk"])
def test_a_damaged_packet_is_a_skipped_frame(tmp_path, damage):
    stored = packets("libx264", reordered=False)
    stored[7] = (7, damage)
    frames = recorded(tmp_path / "bag", FOXGLOVE_VIDEO, "h264", stored)
    assert_shown(frames, [*range(7), None, *range(8, 16)])
