"""Driving the nodes from a test."""

import json
import sys
import time

from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from rclpy.utilities import get_rmw_implementation_identifier

from uav_detector.io.bags.reader import Bag
from uav_detector.io.bags.types import BagTypes
from uav_detector.messages import topics
from uav_detector.messages.navigation import INPUTS
from uav_detector.messages.notes import NOTE
from uav_detector.ros.launch.planning import ONBOARD_NODES
from uav_detector.ros.operator.sender import Sender
from uav_detector.ros.types import TYPES

ON_CYCLONE = "cyclone" in get_rmw_implementation_identifier()


def frames_of(path):
    """Return a simulated bag as rclpy messages: for each frame, a dict by the topic's last name."""
    bag, store, frames = Bag(path), BagTypes().store, {}
    for topic, recorded, decode in bag.records(bag.topics):
        msgtype = bag.topics[topic].msgtype
        message = deserialize_message(bytes(store.serialize_cdr(decode(), msgtype)), TYPES[msgtype])
        frames.setdefault(recorded, {})[topic.rpartition("/")[2]] = message
    return list(frames.values())


class Pilot:
    def __init__(self, nodes):
        self._nodes = nodes
        self._inputs = {n: nodes.talk(INPUTS[n], n) for n in ("camera_info", "pose", "fix")}

    def fly(self, frames):
        """Return each frame's detections."""
        for publisher in self._inputs.values():
            self._nodes.wait_for("the classifier", publisher.get_subscription_count)
        results = []
        for frame in frames:
            for name, publisher in self._inputs.items():
                publisher.publish(frame[name])
            results.append(self._nodes.process(frame["compressed"])[0].detections)
        return results


class Diagnostics:
    def __init__(self, nodes):
        self._nodes = nodes
        self._heard = nodes.listen(
            topics.DIAGNOSTICS_TYPE, topics.DIAGNOSTICS, QoSProfile(depth=100)
        )

    def expect(self, node, words, meanwhile=lambda: None):
        """Wait for a new report with these words; return its level and values."""
        name = f"{self._nodes.node.get_namespace()}/{node}"
        found = []

        def heard():
            meanwhile()
            while self._heard:
                [status] = self._heard.pop(0).status
                if status.name == name and words in status.message:
                    found.append(status)
            return found

        self._heard.clear()
        self._nodes.wait_for(f"{node} to say {words!r}", heard)
        return ord(found[0].level), {pair.key: pair.value for pair in found[0].values}


def call(nodes, kind, service, **request):
    client = nodes.node.create_client(kind, service)
    nodes.wait_for(service, client.service_is_ready)
    pending = []

    def answered():  # a reply can be lost while the server has yet to discover the client
        pending.append(
            client.call_async(kind.Request(**request)) if len(pending) % 50 == 0 else None
        )
        return any(future.done() for future in filter(None, pending))

    nodes.wait_for(f"a reply from {service}", answered)
    return next(future.result() for future in filter(None, pending) if future.done())


def answer(nodes, text, sign=True):
    """Return the reply to a command. It is signed with the key in this process's data folder."""
    if not hasattr(nodes, "sender"):
        nodes.sender, nodes.replies = Sender(nodes.node), nodes.listen(NOTE, topics.REPLIES)
    send, running = nodes.sender, len(set(nodes.processes) & set(ONBOARD_NODES))
    nodes.wait_for(
        "the nodes",
        lambda: min(len(send.challenges), send.publisher.get_subscription_count()) >= running,
    )
    settled = time.monotonic() + 0.3
    nodes.wait_for("earlier replies", lambda: time.monotonic() > settled)
    nodes.replies.clear()
    send(text) if sign else send.publisher.publish(TYPES[NOTE](data=text))
    nodes.wait_for("the reply", lambda: nodes.replies)
    return nodes.replies[0].data


def kill(nodes, name):
    process = nodes.processes.pop(name)
    process.kill()
    process.wait()


def notes(messages):
    return [json.loads(message.data) for message in messages]


def patched_node(nodes, name, code):
    """Return the command of a node in the others' namespace, which runs `code` first."""
    script = f"import uav_detector.ros.nodes.{name} as node\n{code}\nnode.main()"
    return [sys.executable, "-c", script, "--ros-args", "-r", f"__ns:={nodes.node.get_namespace()}"]
