"""From an unknown object to the operator's answer, through every node over real DDS."""

import json
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from rclpy.serialization import serialize_message
from support.flying import ON_CYCLONE, Diagnostics, Pilot, answer, call, frames_of, kill, notes
from support.running import succeeds
from visualization_msgs.srv import GetInteractiveMarkers

from uav_detector.core import boxes
from uav_detector.core.storage import sha256
from uav_detector.io.bags.writer import BagWriter
from uav_detector.messages import topics
from uav_detector.messages.common import stamp_of
from uav_detector.messages.detection_array import DETECTION_ARRAY
from uav_detector.messages.images import COMPRESSED_IMAGE, IMAGE, decode_image
from uav_detector.messages.navigation import INPUTS
from uav_detector.messages.notes import NOTE
from uav_detector.recognition.gallery import Gallery
from uav_detector.ros.harness import running_nodes
from uav_detector.ros.launch.planning import ONBOARD_NODES
from uav_detector.ros.operator.markers import MARKER_ARRAY
from uav_detector.ros.stage_node import kept
from uav_detector.ros.types import TYPES
from uav_detector.visualization.operator_view import FAULT

FEEDBACK = "visualization_msgs/msg/InteractiveMarkerFeedback"


@pytest.fixture(scope="module")
def frames(flight):
    return frames_of(flight)


def label(detection):
    return detection.results[0].hypothesis.class_id


@pytest.fixture(autouse=True)
def _with_the_key(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))


def test_an_alert_is_seen_named_by_a_click_and_known_after_a_restart(frames, fleet, tmp_path):
    gallery = shutil.copy(fleet, tmp_path)
    parameters, names = {"gallery": gallery, "naming": True}, (*ONBOARD_NODES, "operator_node")
    with running_nodes(tmp_path / "nodes.log", parameters, names) as nodes:
        diagnostics, view = Diagnostics(nodes), nodes.listen(IMAGE, topics.VIEW)
        drawn, markers = (
            nodes.listen(IMAGE, topics.ANNOTATED),
            nodes.listen(MARKER_ARRAY, topics.MARKERS),
        )
        nodes.connect(COMPRESSED_IMAGE)
        pilot = Pilot(nodes)
        pilot.fly(frames[:10])

        # All of this is kept for whoever joins late.
        alerts = nodes.listen(DETECTION_ARRAY, topics.ALERTS, kept(100))
        pictures = nodes.listen(COMPRESSED_IMAGE, topics.ALERT_IMAGE, kept(100))
        fixes = nodes.listen(INPUTS["fix"], topics.ALERT_FIX, kept(100))
        setup = nodes.listen(NOTE, topics.CONFIGURATION, kept(10))
        nodes.wait_for("the alerts", lambda: alerts and pictures and fixes and len(setup) == 4)
        [alert] = alerts[0].detections
        assert alert.id == pictures[0].header.frame_id == fixes[0].header.frame_id
        assert alert.results[0].pose.covariance[0] > 0
        assert decode_image(pictures[0]).shape == (192, 192, 3)
        assert sha256(fleet) in [note.get("sha256", {}).get("gallery") for note in notes(setup)]

        def mapped():
            return any(
                {"drone", "footprint", "tracks", "alerts"} < {m.ns for m in a.markers}
                for a in markers
            )

        nodes.wait_for("the map", mapped)
        assert any(
            message.header == frame["compressed"].header for message in drawn for frame in frames
        )

        service = f"{topics.INTERACTIVE_MARKERS}/get_interactive_markers"
        buttons = []
        while alert.id not in [button.name for button in buttons]:
            buttons = call(nodes, GetInteractiveMarkers, service).markers
        menu = next(button.menu_entries for button in buttons if button.name == alert.id)
        [ours] = [entry.id for entry in menu if entry.title == "This one is ours"]
        replies = nodes.listen(NOTE, topics.REPLIES, kept(10))
        click = TYPES[FEEDBACK](event_type=2, marker_name=alert.id, menu_entry_id=ours)
        nodes.talk(FEEDBACK, f"{topics.INTERACTIVE_MARKERS}/feedback").publish(click)
        nodes.wait_for("the reply", lambda: replies)
        name = f"vehicle/ours-{alert.id}"
        assert replies[0].data == f"named track {alert.id} {name}; saved"
        assert [label(d) for d in pilot.fly(frames[10:11])[0] if d.id == alert.id] == [name]

        # The camera has stopped, and then the link goes.
        diagnostics.expect("operator_node", "NOT DETECTING: No frame on")
        nodes.wait_for(
            "an empty map", lambda: {m.ns for m in markers[-1].markers} == {"", "alerts"}
        )
        for node in ONBOARD_NODES:
            nodes.processes[node].send_signal(signal.SIGSTOP)
        try:
            diagnostics.expect("operator_node", "LINK LOST")
            assert tuple(decode_image(view[-1])[0, 0]) == FAULT
        finally:
            for node in ONBOARD_NODES:
                nodes.processes[node].send_signal(signal.SIGCONT)

    assert Gallery.load(Path(gallery)).examples.named_in_flight.any()
    with running_nodes(tmp_path / "again.log", {"gallery": gallery}) as nodes:
        nodes.connect(COMPRESSED_IMAGE)
        again = Pilot(nodes).fly(frames[:11])
        raised = int(Diagnostics(nodes).expect("classifier_node", "")[1]["alerts"])
        assert name in map(label, again[-1])
        assert raised < len(alerts)
        assert "naming is off" in answer(nodes, "name 1 mine")
    assert "Traceback" not in (tmp_path / "nodes.log").read_text()


def segments():
    return set(Path("/dev/shm").glob(f"fast*_{'?' * 16}"))


def test_each_node_can_be_killed_and_started_again(frames, fleet, tmp_path):
    with running_nodes(tmp_path / "nodes.log", {"gallery": str(fleet)}, ONBOARD_NODES) as nodes:
        diagnostics = Diagnostics(nodes)
        nodes.connect(COMPRESSED_IMAGE)
        pilot = Pilot(nodes)
        # A reliable subscriber that takes nothing, as over a dead link, holds nothing up.
        diagnostics.expect("visualizer_node", "")
        nodes.processes["visualizer_node"].send_signal(signal.SIGSTOP)
        before = pilot.fly(frames[:10])
        raised = int(diagnostics.expect("classifier_node", "")[1]["alerts"])
        for name in ONBOARD_NODES:
            mapped = Path(f"/proc/{nodes.processes[name].pid}/fd")
            held = {str(fd.readlink()) for fd in mapped.iterdir()}
            own = {segment for segment in segments() if f"{segment}_el" in held}
            assert len(own) == (0 if ON_CYCLONE else 1)
            assert all(s.stat().st_size < 20e6 for s in own)  # less room than a camera needs
            kill(nodes, name)
            nodes.start(name)
            diagnostics.expect(name, "", lambda: time.sleep(0.01))
            nodes.prove()
            assert not own & segments()
        after = pilot.fly(frames[10:16])
        ids = [{int(d.id) for found in part for d in found if d.id} for part in (before, after)]
        assert min(ids[1]) > max(ids[0])

        # The store has brought the earlier alerts back, under their own ids and with their age.
        board = nodes.listen(NOTE, topics.BOARD, kept(1))
        alerts = nodes.listen(DETECTION_ARRAY, topics.ALERTS, kept(100))
        nodes.wait_for("the board", lambda: board and len(alerts) >= raised)
        old = [entry for entry in notes(board)[-1]["entries"] if entry["track"] in ids[0]]
        assert len(old) == raised > 0
        assert {entry["track"] for entry in old} <= {int(a.detections[0].id) for a in alerts}
        assert np.min([entry["age"] for entry in old]) > 1


def test_a_name_outlasts_a_respawn_but_no_later_flight_starts_with_it(frames, tmp_path):
    parameters = {"naming": True, "alert_on": "vehicle", "long_side": 832}
    with running_nodes(tmp_path / "nodes.log", parameters) as nodes:
        pictures = nodes.listen(COMPRESSED_IMAGE, topics.ALERT_IMAGE, kept(100))
        setup = nodes.listen(NOTE, topics.CONFIGURATION, kept(10))
        nodes.connect(COMPRESSED_IMAGE)
        Pilot(nodes).fly(frames[:5])
        nodes.wait_for("a close-up", lambda: pictures)
        reply = answer(nodes, f"name {pictures[0].header.frame_id} ours")
        [saved] = tmp_path.rglob("named-*.gallery")
        assert reply.endswith(f"saved; gallery:={saved} uses it again")
        kill(nodes, "classifier_node")
        nodes.start("classifier_node")
        nodes.wait_for("the name", lambda: "vehicle/ours" in notes(setup)[-1].get("labels", ()))
    saved.rename(saved.with_name("named-0123abcd.gallery"))  # as another launch would have left it
    shutil.copy(saved.with_name("named-0123abcd.gallery"), saved.with_name("named.gallery"))
    with running_nodes(tmp_path / "again.log", parameters, ["classifier_node"]) as nodes:
        setup = nodes.listen(NOTE, topics.CONFIGURATION, kept(10))
        nodes.wait_for("its setup", lambda: setup)
        assert "vehicle/ours" not in notes(setup)[0]["labels"]


def test_a_false_alert_is_recorded_and_offered_as_a_hard_negative(frames, fleet, tmp_path):
    parameters = {"gallery": str(fleet), "long_side": 832}
    with running_nodes(tmp_path / "nodes.log", parameters) as nodes, BagWriter(
        tmp_path / "bag"
    ) as bag:
        kinds = {topics.ALERTS: DETECTION_ARRAY, topics.STATES: NOTE}
        heard = {name: nodes.listen(kind, name, kept(100)) for name, kind in kinds.items()}
        nodes.connect(COMPRESSED_IMAGE)
        Pilot(nodes).fly(frames[:8])
        nodes.wait_for("an alert", lambda: heard[topics.ALERTS])
        [alert] = heard[topics.ALERTS][0].detections
        answer(nodes, f"false {alert.id}")
        nodes.wait_for(
            "its state", lambda: "false" in [n["state"] for n in notes(heard[topics.STATES])]
        )
        heard["image"], kinds["image"] = [f["compressed"] for f in frames[:8]], COMPRESSED_IMAGE
        for name, messages in heard.items():
            for index, message in enumerate(messages):
                time_ns = stamp_of(frames[index % 8]["compressed"])
                bag.write_serialised(
                    f"/uav_detector/{name}", kinds[name], time_ns, serialize_message(message)
                )
    succeeds("extract", tmp_path / "bag", "-o", tmp_path / "out", "--frames", 1, "--long-side", 832)
    coco = json.loads((tmp_path / "out/annotations/instances_train.json").read_text())
    [[box]] = [image["hard_negatives"] for image in coco["images"]]
    assert box[2:] == pytest.approx([alert.bbox.size_x, alert.bbox.size_y], abs=0.01)
    labelled = np.array([row["bbox"] for row in coco["annotations"]])
    assert boxes.iou(labelled, np.array(box)).max() < 0.4


def test_a_latched_calibration_is_received(frames, tmp_path):
    with running_nodes(tmp_path / "nodes.log", {"long_side": 320}, ()) as nodes:
        driver = nodes.node.create_publisher(TYPES[INPUTS["camera_info"]], "camera_info", kept(1))
        driver.publish(frames[0]["camera_info"])
        for name in ONBOARD_NODES[:3]:
            nodes.start(name)
        nodes.connect(COMPRESSED_IMAGE)
        poses = nodes.talk(INPUTS["pose"], "pose")

        def located():
            poses.publish(frames[0]["pose"])
            found = nodes.process(frames[0]["compressed"])[0].detections
            return any(d.results[0].pose.covariance.any() for d in found)

        nodes.wait_for("a position", located)


def test_a_name_that_cannot_be_saved_says_so(frames, fleet, tmp_path):
    (tmp_path / "disk").mkdir()
    gallery = shutil.copy(fleet, tmp_path / "disk")
    with running_nodes(tmp_path / "nodes.log", {"gallery": gallery, "naming": True}) as nodes:
        pictures = nodes.listen(COMPRESSED_IMAGE, topics.ALERT_IMAGE, kept(100))
        nodes.connect(COMPRESSED_IMAGE)
        Pilot(nodes).fly(frames[:8])
        nodes.wait_for("a close-up", lambda: pictures)
        shutil.rmtree(tmp_path / "disk")
        (tmp_path / "disk").write_text("no folder")
        assert "; not saved" in answer(nodes, f"name {pictures[0].header.frame_id} ours")
