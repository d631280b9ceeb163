"""From an unknown object to the operator's answer, through every node over real DDS."""

import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from support.flying import Diagnostics, Pilot, call, frames_of, notes
from visualization_msgs.srv import GetInteractiveMarkers

from uav_detector.core.storage import sha256
from uav_detector.messages import topics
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


def answer(nodes, text):
    replies, publisher = (
        nodes.listen(NOTE, topics.REPLIES, kept(10)),
        nodes.talk(NOTE, topics.ANSWER),
    )
    publisher.publish(TYPES[NOTE](data=text))
    nodes.wait_for("the reply", lambda: replies)
    return replies[-1].data


def kill(nodes, name):
    process = nodes.processes.pop(name)
    process.kill()
    process.wait()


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
            [own] = [segment for segment in segments() if f"{segment}_el" in held]
            assert own.stat().st_size < 20e6  # no node needs the room that a camera does
            kill(nodes, name)
            nodes.start(name)
            diagnostics.expect(name, "", lambda: time.sleep(0.01))
            nodes.prove()
            assert own not in segments()
        after = pilot.fly(frames[10:16])
        ids = [{int(d.id) for found in part for d in found if d.id} for part in (before, after)]
        assert min(ids[1]) > max(ids[0])

        # The journal has brought the earlier alerts back, under their own ids and with their age.
        board = nodes.listen(NOTE, topics.BOARD, kept(1))
        alerts = nodes.listen(DETECTION_ARRAY, topics.ALERTS, kept(100))
        nodes.wait_for("the board", lambda: board and len(alerts) >= raised)
        old = [entry for entry in notes(board)[-1]["entries"] if entry["track"] in ids[0]]
        assert len(old) == raised > 0
        assert {entry["track"] for entry in old} <= {int(a.detections[0].id) for a in alerts}
        assert np.min([entry["age"] for entry in old]) > 1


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
