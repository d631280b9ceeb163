"""One flight, recorded in many ways. The camera flies east at 1 m a frame, 40 m up and 45° down."""

import dataclasses
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation
from support.running import call

from uav_detector import UserError, open_source
from uav_detector.geolocation.pose_buffer import PoseBuffer
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.io.bags.types import BagTypes
from uav_detector.io.bags.writer import BagWriter
from uav_detector.messages import common
from uav_detector.messages.images import to_compressed_image
from uav_detector.messages.navigation import ODOMETRY, feed_frame
from uav_detector.messages.notes import to_note
from uav_detector.simulation.bag import readings

TYPES, ROS1 = BagTypes(), get_typestore(Stores.ROS1_NOETIC)
START, TENTH = 1_778_753_700 * 10**9, 10**8
CLEAN = [40.0 + index for index in range(9)]  # metres east of what is in the middle of each frame


def messages(index, pitch=45, shifts=None):
    """Return a frame's messages by topic. `shifts` set back the clocks of some."""

    def header(name):
        return common.header(TYPES, START + index * TENTH - (shifts or {}).get(name, 0), "map")

    camera = SimpleNamespace(
        position=np.array([index, 0.0, 40]),
        attitude=Rotation.from_euler("y", pitch, degrees=True),
        size_wh=(32, 24),
        intrinsics=np.array([[30, 0, 15.5], [0, 30, 11.5], [0, 0, 1]]),
    )
    made = {n: readings(TYPES, header(n), camera)[n] for n in ("camera_info", "pose", "fix")}
    image = np.random.default_rng(index).integers(0, 255, (24, 32, 3), np.uint8)
    made["image"] = to_compressed_image(TYPES, header("image"), image)
    return {f"/camera/{name}": message for name, message in made.items()}


def write(path, make=messages, frames=range(9)):
    """Write one MCAP file."""
    with BagWriter(path.with_suffix("")) as bag:
        for index in frames:
            for topic, message in make(index).items():
                bag.write(topic, START + index * TENTH, message)
    next(path.with_suffix("").glob("*.mcap")).rename(path)
    shutil.rmtree(path.with_suffix(""))
    return path


def easts(path, **given):
    """Return how far east each frame's middle lies, or why that is unknown."""
    settings = GroundSettings(object_height=0, **given)
    poses, found = PoseBuffer(settings), []
    for frame in open_source(path):
        feed_frame(poses, frame, settings, given)
        pose = poses.camera_pose(frame.stamp, frame.load().shape[1::-1])
        found.append(poses.omission or round(pose.locate(np.array([[16.0, 12]]))[0][0, 0], 3))
    return found


def flown(index):
    """As our launch file records it: the body's pose, with the mount and the lens said once."""
    made = messages(index, pitch=0)
    made["/uav/image_recorded/compressed"] = made.pop("/camera/image")
    inputs = {name: f"/camera/{name}" for name in ("camera_info", "pose", "fix")}
    note = {"node": "classifier_node", "parameters": {"mount_pitch": 45}, "inputs": inputs}
    if index:
        del made["/camera/camera_info"]
    return made if index else {"/uav/configuration": to_note(TYPES, note), **made}


def test_a_later_split_has_what_was_latched_in_the_first(tmp_path):
    for split in range(3):
        last = write(tmp_path / f"flight_{split}.mcap", flown, range(3 * split, 3 * split + 3))
    assert (easts(tmp_path), easts(last)) == (CLEAN, CLEAN[6:])
    (tmp_path / "flight_1.mcap").unlink()
    assert easts(last) == CLEAN[6:]
    assert "a split is missing" in open_source(tmp_path).losses[0]


def test_a_split_alone_has_no_position_until_its_mount_is_given(tmp_path):
    def make(index):
        return {
            k.replace("/camera/", "/uav/"): m
            for k, m in {**messages(index), **flown(index)}.items()
            if k != "/camera/image"
        }

    write(tmp_path / "flight_0.mcap", flown, [0])  # of another flight, long before
    alone = write(tmp_path / "flight_1.mcap", make, [900])
    [cause] = easts(alone)
    assert "`configuration`" in cause
    assert "--mount-pitch" in cause
    assert easts(alone, mount_pitch=45) == [940]


def test_a_mount_that_is_changed_in_flight_is_followed(tmp_path):
    note = to_note(TYPES, {"node": "classifier_node", "parameters": {"mount_pitch": 90}})
    bag = write(
        tmp_path / "a.mcap",
        lambda i: {"/uav/configuration": note, **flown(i)} if i == 5 else flown(i),
    )
    assert easts(bag) == [*CLEAN[:5], 5, 6, 7, 8]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda topic: topic.replace("camera_info", "x"), None),
        (lambda topic: "" if "info" in topic else topic, "no camera_info"),
        (lambda topic: topic.replace("camera/pose", "mavros/pose"), "--pose-topic, one of /mavros"),
        (lambda topic: "" if "pose" in topic else topic, "no message of a pose"),
    ],
)
def test_a_missing_input_is_named(tmp_path, caplog, change, cause):
    bag = write(
        tmp_path / "a.mcap", lambda i: {change(t): m for t, m in messages(i).items() if change(t)}
    )
    found = easts(bag)
    if cause:
        assert all(cause in one for one in found)
        assert caplog.text.count(cause) == 1
    else:
        assert (found, caplog.text) == (CLEAN, "")


@pytest.mark.parametrize("name", ["image", "pose", "fix"])
def test_two_clocks_are_paired_by_the_bags_times(tmp_path, caplog, name):
    shifts = {name: START - 812 * 10**9}
    assert easts(write(tmp_path / "a.mcap", lambda i: messages(i, shifts=shifts))) == CLEAN
    assert "differ by 1,778,752,888 s" in caplog.text


@pytest.mark.parametrize("name", ["image", "pose"])
def test_messages_without_stamps_are_paired_by_the_bags_times(tmp_path, name):
    bag = write(tmp_path / "a.mcap", lambda i: messages(i, shifts={name: START + i * TENTH}))
    assert easts(bag) == CLEAN


def test_a_late_frame_keeps_the_pose_of_its_stamp(tmp_path, caplog):
    bag = write(tmp_path / "a.mcap", lambda i: messages(i, shifts={"image": 2 * TENTH}))
    assert easts(bag)[2:] == CLEAN[:-2]
    assert not caplog.text


@pytest.mark.parametrize("child", ["camera_link", "camera_optical_frame"])
def test_odometry_is_a_pose(tmp_path, child):
    def make(index):
        made = messages(index)
        stamped, none = made.pop("/camera/pose"), np.zeros(36)
        if "optical" in child:  # right, down and forward, at 45° down and facing east
            axes = [[0, -1, 0], [-(0.5**0.5), 0, -(0.5**0.5)], [0.5**0.5, 0, -(0.5**0.5)]]
            xyzw = Rotation.from_matrix(np.transpose(axes)).as_quat()
            stamped.pose = common.pose(TYPES, (index, 0, 40), xyzw)
        still = TYPES["geometry_msgs/msg/Vector3"](0.0, 0.0, 0.0)
        twist = TYPES["geometry_msgs/msg/Twist"](still, still)
        odometry = TYPES[ODOMETRY](
            stamped.header,
            child,
            TYPES["geometry_msgs/msg/PoseWithCovariance"](stamped.pose, none),
            TYPES["geometry_msgs/msg/TwistWithCovariance"](twist, none),
        )
        return {"/camera/odom": odometry, **made}

    assert easts(write(tmp_path / "a.mcap", make)) == CLEAN


def in_ros1(message):
    if not dataclasses.is_dataclass(message):
        return message
    kind = ROS1.types[message.__msgtype__]
    names = [
        field.name for field in dataclasses.fields(kind) if field.default is dataclasses.MISSING
    ]
    return kind(**{name: in_ros1(getattr(message, name.lower(), 0)) for name in names})


def write_ros1(path, frames, compression=None):
    """Return where each chunk begins."""
    bag = rosbag1.Writer(path)
    bag.chunk_threshold = 4000
    if compression:
        bag.set_compression(compression)
    with bag:
        kinds = {topic: message.__msgtype__ for topic, message in messages(0).items()}
        connections = {t: bag.add_connection(t, kind, typestore=ROS1) for t, kind in kinds.items()}
        for index in frames:
            for topic, message in messages(index).items():
                data = ROS1.serialize_ros1(in_ros1(message), kinds[topic])
                bag.write(connections[topic], START + index * TENTH, data)
    return [chunk.pos for chunk in bag.chunks if chunk.pos >= 0]


def test_a_folder_of_ros_1_splits_is_one_flight(tmp_path):
    for split, end in enumerate(("00_9.bag", "00_10.bag", "01_11.bag.active")):
        write_ros1(tmp_path / f"flight_2026-05-14-10-15-{end}", range(3 * split, 3 * split + 3))
    assert (easts(tmp_path), open_source(tmp_path).losses) == (CLEAN, [])
    write_ros1(tmp_path / "another.bag", range(9000, 9003))
    with pytest.raises(UserError, match=r"another\.bag are not splits of one recording"):
        open_source(tmp_path)


@pytest.mark.parametrize("compression", [None, *rosbag1.Writer.CompressionFormat])
def test_a_ros_1_bag_that_was_never_closed_gives_what_is_whole(tmp_path, compression):
    path = tmp_path / "a.bag.active"
    chunks = write_ros1(path, range(9), compression)
    data = bytearray(path.read_bytes())
    at = data.index(b"index_pos=") + len(b"index_pos=")
    data[at : at + 8] = bytes(8)
    counts = []
    for cut in range(chunks[2] + 100, chunks[-1], 1500):
        path.write_bytes(data[:cut])
        counts.append(len(found := easts(path)))
        assert found == CLEAN[: len(found)]
    assert counts == sorted(counts)
    assert 0 < counts[0] < counts[-1]
    with pytest.raises(UserError, match="its last moments are lost"):
        call("detect", path, "-o", tmp_path / "out")
    assert (tmp_path / "out/detections.jsonl").read_text().count("\n") == counts[-1]
