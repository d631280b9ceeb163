"""What goes wrong in flight, and what the nodes then say, over real DDS."""

import signal
import subprocess
import time
from itertools import count

import cv2
import numpy as np
import pytest
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from support.flying import Diagnostics, Pilot, call, frames_of, patched_node

from uav_detector.core import boxes
from uav_detector.core.frames import repeated
from uav_detector.core.shipped import shipped_file
from uav_detector.engines.embedder_file import Embedded
from uav_detector.engines.settings import ModelSettings
from uav_detector.io.media.pictures import read_picture
from uav_detector.messages import topics
from uav_detector.messages.common import header, stamp_of
from uav_detector.messages.crops import embeddings_record
from uav_detector.messages.detection_array import DETECTION_ARRAY, from_detection_array
from uav_detector.messages.images import COMPRESSED_IMAGE, IMAGE, decode_image, to_image
from uav_detector.messages.notes import NOTE, to_note
from uav_detector.messages.table import TABLE
from uav_detector.recognition.embedders import TrackEmbeddings
from uav_detector.recognition.loading import embedder_info
from uav_detector.ros.harness import running_nodes
from uav_detector.ros.health import ERROR, WARN
from uav_detector.ros.launch.planning import FAILED
from uav_detector.ros.types import TYPES


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("faults")


@pytest.fixture(scope="module")
def nodes(folder):
    parameters = {"min_scor": 0.5, "long_side": 320, "use_sim_time": True, "bag_dir": str(folder)}
    parameters["require_key"] = False  # so that ROS's own services set parameters
    with running_nodes(folder / "nodes.log", parameters) as running:
        running.connect(IMAGE)
        yield running


@pytest.fixture
def small(view):
    return np.ascontiguousarray(view.image[270:450, 480:800])


def message(image, seconds=0.0):
    return to_image(TYPES, header(TYPES, round(seconds * 1e9), "camera"), image)


def set_parameter(nodes, node, name, value):
    parameters = [Parameter(name, value=value).to_parameter_msg()]
    return call(nodes, SetParameters, f"{node}/set_parameters", parameters=parameters).results[0]


def test_a_misspelt_parameter_is_named(nodes, folder):
    assert (
        "min_scor is no parameter, and is ignored; is it min_score?"
        in (folder / "nodes.log").read_text()
    )


def test_thresholds_change_at_run_time_and_are_checked(nodes, small):
    assert nodes.process(message(small))[0].detections
    assert set_parameter(nodes, "detector_node", "min_score", 1).successful
    assert not nodes.process(message(small))[0].detections
    assert "from 0.001 to 1" in set_parameter(nodes, "detector_node", "min_score", 7.0).reason
    assert "choose from" in set_parameter(nodes, "classifier_node", "alert_on", "buss").reason
    assert set_parameter(nodes, "detector_node", "min_score", 0.3).successful


def test_one_picture_under_zero_stamps_is_reported(nodes, small):
    diagnostics = Diagnostics(nodes)

    def send():
        nodes.process(message(small))

    assert diagnostics.expect("classifier_node", "repeated stamps", send)[0] == WARN
    level, values = diagnostics.expect("detector_node", "repeats one picture", send)
    assert (level, values["engine"][:4]) == (ERROR, "ONNX")


def test_a_looping_bag_resets_the_tracks(nodes, small):
    first, second, looped = (
        {d.id for d in nodes.process(message(small, seconds))[0].detections} - {""}
        for seconds in (10.0, 10.1, 10.0)
    )
    assert first == second
    assert looped
    assert not first & looped


def test_a_slow_camera_is_reported(nodes, small):
    for seconds in (20, 21):
        nodes.process(message(small, seconds))
    assert Diagnostics(nodes).expect("classifier_node", "rate is too low")[0] == WARN


def test_strangers_on_the_inner_topics_do_no_harm(nodes, small, folder):
    for topic in (topics.CROP_REQUESTS, topics.CROPS, topics.ANSWER):
        publisher = nodes.talk(NOTE, topic)
        for text in ("", "[1]", '{"boxes": {"1": [1]}, "track": 1e999}'):
            publisher.publish(TYPES[NOTE](data=text))
    log = folder / "nodes.log"
    nodes.wait_for("the complaints", lambda: log.read_text().count("the topic's publisher") == 2)
    assert nodes.process(message(small))[0].detections


def test_a_size_change_in_flight_keeps_boxes_and_ids_on_their_objects(nodes, small):
    before, after = (
        from_detection_array(nodes.process(message(image, seconds))[0])
        for image, seconds in ((small, 30), (cv2.resize(small, None, fx=2, fy=2), 30.1))
    )
    best = boxes.iou(2 * before.boxes[0], after.boxes)
    assert best.max() > 0.8
    assert after.ids[best.argmax()] == before.ids[0] != ""


def test_a_camera_that_outruns_the_engine_loses_old_frames_and_never_the_newest(nodes, view):
    camera = nodes.connect(IMAGE)
    burst = [message(view.image, 40 + index / 30) for index in range(60)]
    for frame in burst:
        camera.publish(frame)

    def stamps():
        return [
            stamp_of(deserialize_message(data, TYPES[DETECTION_ARRAY])) for data in nodes.received
        ]

    nodes.wait_for("the last frame", lambda: stamp_of(burst[-1]) in stamps())
    assert len(stamps()) < len(burst)
    nodes.received.clear()


def test_a_zero_embedding_is_a_fault_and_no_unknown_object(nodes):
    zero = Embedded(np.zeros((1, 128)), np.zeros((1, 2)))
    answer = TrackEmbeddings(embedder_info(ModelSettings()).fingerprint, np.ones(1, int), zero)
    topic, note = (
        nodes.talk(NOTE, topics.CROP_EMBEDDINGS),
        to_note(TYPES, embeddings_record(answer)),
    )
    Diagnostics(nodes).expect("classifier_node", "zero or NaN", lambda: topic.publish(note))


def test_the_camera_is_copied_for_the_recording_while_there_is_room(small, tmp_path):
    for reserve in (0, 10**9):
        parameters = {"long_side": 320, "bag_dir": str(tmp_path), "disk_reserve_mb": reserve}
        with running_nodes(tmp_path / "nodes.log", parameters) as nodes:
            copies = nodes.listen(COMPRESSED_IMAGE, topics.CAMERA_COPY)
            nodes.connect(IMAGE)
            if reserve:
                # A camera that is silent, or frozen, would be reported in its place.
                film = (nodes.process(message(np.roll(small, n, 1))) for n in count())
                Diagnostics(nodes).expect("detector_node", "disk is nearly full", film.__next__)
            assert nodes.process(message(small, 77))[0].detections
            if reserve:
                nodes.prove()
                assert 77 * 10**9 not in map(stamp_of, copies)
            else:
                nodes.wait_for("the copy", lambda c=copies: c and stamp_of(c[-1]) == 77 * 10**9)
                assert np.abs(decode_image(copies[-1]).astype(int) - small).mean() < 4


def test_a_second_drone_with_a_jumping_clock_no_fix_and_no_intrinsics(
    nodes, flight, fleet, tmp_path
):
    frames, clock = frames_of(flight)[:16], [0] * 8 + [1_800_000_000] * 4 + [1_799_999_998] * 4
    for index, (frame, offset) in enumerate(zip(frames, clock)):
        frame["fix"].status.status, frame["camera_info"].k = -1, [0.0] * 9
        for part in frame.values():
            part.header = header(TYPES, offset * 10**9 + (5 + index) * 200_000_000, "camera")
    nodes.received.clear()
    with running_nodes(tmp_path / "nodes.log", {"gallery": str(fleet)}) as second:
        alerts = second.listen(DETECTION_ARRAY, topics.ALERTS)
        second.connect(COMPRESSED_IMAGE)
        results = Pilot(second).fly(frames)
        second.prove()
    ids = [{d.id for d in found} - {""} for found in results]
    assert all(len(a & b) > 0.7 * len(a) for a, b in zip(ids, ids[1:]))
    assert not any(d.results[0].pose.covariance.any() for found in results for d in found)
    raised = [alert.detections[0].id for alert in alerts]
    assert len(set(raised)) == len(raised) > 0
    Diagnostics(nodes).expect("classifier_node", "")
    assert not nodes.received


def test_a_crowd_gets_through_and_a_cap_that_bites_is_reported(tmp_path):
    crowd = repeated(read_picture(shipped_file("models/reference.png")), (3328, 1920))
    with running_nodes(tmp_path / "nodes.log", {"long_side": 2432, "min_score": 0.05}) as nodes:
        nodes.connect(IMAGE)
        found = []

        def send():
            found.append(len(nodes.process(message(crowd, len(found)))[0].detections))

        Diagnostics(nodes).expect("detector_node", "too many candidates", send)
    assert found[0] > 300


SLOW_GPU = """
import time
from uav_detector.engines.onnx_engine import OnnxEngine
from uav_detector.detection.detector import Detector
fit, run, fitted = Detector.fit, OnnxEngine.run, []
def counted(*arguments):
    fitted.append(1)
    return fit(*arguments)
def waiting(*arguments):
    before = len(fitted)
    while len(fitted) == before:
        time.sleep(0.01)
    return run(*arguments)
Detector.fit, OnnxEngine.run, OnnxEngine.on_gpu = counted, waiting, True
"""


def test_the_next_frame_is_prepared_while_a_gpu_runs(small, tmp_path):
    with running_nodes(tmp_path / "nodes.log", {}, ()) as nodes:
        with subprocess.Popen(patched_node(nodes, "detector_node", SLOW_GPU)) as process:
            try:
                found = nodes.listen(TABLE, topics.CANDIDATES)
                camera = nodes.talk(IMAGE, topics.IMAGE)
                nodes.wait_for("two results", lambda: camera.publish(message(small)) or found[1:])
            finally:
                process.kill()
        assert found[-1].width > 1


FAULTY = """
import time
from uav_detector.engines.onnx_engine import OnnxEngine
run = OnnxEngine.run
def nan(*arguments):
    outputs = run(*arguments)
    outputs.embeddings[:] = float("nan")
    return outputs
node._STUCK = 5.0
OnnxEngine.{} = {}
"""


@pytest.mark.parametrize(
    ("method", "stand_in", "words", "exits"),
    [
        ("prepare", "lambda *_: time.sleep(900)", "building, not detecting", False),
        ("run", "lambda *_: time.sleep(900)", "does not answer", True),
        ("run", "nan", "returned NaN", True),
    ],
    ids=["building", "hanging", "failing"],
)
def test_a_faulty_engine_is_never_a_healthy_nothing(
    small, tmp_path, method, stand_in, words, exits
):
    with running_nodes(tmp_path / "nodes.log", {}, ()) as nodes:
        command = patched_node(nodes, "detector_node", FAULTY.format(method, stand_in))
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                candidates = nodes.listen(TABLE, topics.CANDIDATES)
                camera = nodes.talk(IMAGE, topics.IMAGE)

                def send():
                    camera.publish(message(small))
                    time.sleep(0.1)

                level = WARN
                while level != ERROR:
                    level, _ = Diagnostics(nodes).expect("detector_node", words, send)
                if not exits:
                    process.send_signal(signal.SIGTERM)
                nodes.wait_for("the exit", lambda: send() or process.poll() is not None)
            finally:
                process.kill()
            assert (process.returncode, candidates) == (FAILED, [])
            assert "Traceback" not in process.stderr.read()
