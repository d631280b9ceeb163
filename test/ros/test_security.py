"""A host without the key can watch and change nothing. The operator can."""

from dataclasses import fields

import pytest
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.parameter import Parameter
from support.flying import Pilot, answer, call, frames_of, kill, notes
from support.running import fails, succeeds

from uav_detector.messages import topics
from uav_detector.messages.images import COMPRESSED_IMAGE
from uav_detector.messages.notes import NOTE
from uav_detector.messages.signing import own_key, signed
from uav_detector.ros.harness import running_nodes
from uav_detector.ros.launch.planning import ONBOARD_NODES
from uav_detector.ros.settings import PARAMETER_GROUPS
from uav_detector.ros.stage_node import kept
from uav_detector.ros.types import TYPES

DEFAULTS = {f.name: f.default for group in PARAMETER_GROUPS for f in fields(group)}
SILENCING = {"min_score": 1.0, "alert_score": 1.0, "use_sim_time": True, "require_key": False}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("security")


@pytest.fixture(scope="module")
def nodes(folder, flight, fleet):
    parameters = {"gallery": str(fleet), "naming": True, "long_side": 832}
    with running_nodes(folder / "nodes.log", parameters, ONBOARD_NODES) as running:
        running.connect(COMPRESSED_IMAGE)
        Pilot(running).fly(frames_of(flight)[:10])
        yield running


def latest(nodes, topic, count=1):
    heard = nodes.listen(NOTE, topic, kept(10))
    nodes.wait_for(topic, lambda: len(heard) >= count)
    return notes(heard)


def setup(nodes):
    return {note["node"]: note for note in latest(nodes, topics.CONFIGURATION, len(ONBOARD_NODES))}


def states(nodes):
    boards = nodes.listen(NOTE, topics.BOARD, kept(1))
    nodes.wait_for("a fresh board", lambda: boards[3:])
    return {entry["track"]: entry["state"] for entry in notes(boards)[-1]["entries"]}


def test_without_the_key_no_command_and_no_parameter_changes_anything(nodes, monkeypatch, tmp_path):
    before, alerts = setup(nodes), states(nodes)
    assert set(alerts.values()) == {"new"}
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    own_key()
    track, challenges = min(alerts), [note["challenge"] for note in before.values()]
    commands = ["ack all", f"ack {track}", f"false {track}", f"name {track} ours", "undo"]
    commands += [f"set {name} {value}" for name, value in {**DEFAULTS, **SILENCING}.items()]
    replies, publisher = nodes.listen(NOTE, topics.REPLIES), nodes.talk(NOTE, topics.ANSWER)
    nodes.wait_for("every node", lambda: publisher.get_subscription_count() == len(ONBOARD_NODES))
    for text in (*commands, *(signed(command, challenges) for command in commands)):
        publisher.publish(TYPES[NOTE](data=text))
        nodes.wait_for("the reply", lambda: replies)
        assert replies.pop().data.startswith(("refused: it is not signed", "refused: it is signed"))

    for node, note in before.items():
        values = {name: SILENCING.get(name, v) for name, v in note["parameters"].items()}
        wanted = [Parameter(n, value=v).to_parameter_msg() for n, v in values.items()]
        clock = [Parameter("use_sim_time", value=True).to_parameter_msg()]
        results = call(
            nodes, SetParameters, f"{node}/set_parameters", parameters=wanted + clock
        ).results
        service = f"{node}/set_parameters_atomically"
        results = [*results, call(nodes, SetParametersAtomically, service, parameters=clock).result]
        assert not any(result.successful for result in results)
        assert "uav-detector send set" in results[-1].reason
    assert (setup(nodes), states(nodes)) == (before, alerts)


def test_the_operator_answers_and_sets_and_both_outlast_a_respawn(nodes, folder, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(folder))
    send, track = ("send", "--namespace", nodes.node.get_namespace()), min(states(nodes))
    overheard = nodes.listen(NOTE, topics.ANSWER)
    assert answer(nodes, f"false {track}") == f"closed track {track} as false"
    assert answer(nodes, "undo") == f"reopened track {track}"
    nodes.wait_for("the command", lambda: overheard)
    assert "out of date" in answer(nodes, overheard[0].data, sign=False)
    assert answer(nodes, f"ack {track}") == f"acknowledged track {track}"
    printed = succeeds(*send, "set", "ground_height", "-12")  # Fast DDS may log before it
    assert printed.splitlines()[-1] == "ground_height is now -12.0"
    assert "cannot be set in flight" in fails(*send, "set", "model", "convnext")

    kill(nodes, "classifier_node")
    nodes.start("classifier_node")
    log = folder / "nodes.log"
    nodes.wait_for("the respawn", lambda: "Kept what was set in flight" in log.read_text())
    assert states(nodes)[track] == "acknowledged"  # before any frame
    heard = nodes.listen(NOTE, topics.CONFIGURATION, kept(10))
    nodes.wait_for(
        "its setup", lambda: -12 in [n["parameters"].get("ground_height") for n in notes(heard)]
    )
    assert "out of date" in answer(nodes, overheard[0].data, sign=False)


def test_a_second_classifier_in_the_namespace_refuses_to_start(nodes, folder):
    first = nodes.processes["classifier_node"]
    nodes.start("classifier_node")
    second, nodes.processes["classifier_node"] = nodes.processes["classifier_node"], first
    assert (second.wait(120), first.poll()) == (1, None)
    assert "another classifier_node runs in" in (folder / "nodes.log").read_text()
