"""`python -m support.chaos drone FOLDER KILLS BAG GALLERY`, and `laptop FOLDER`.

The drone flies a bag over and over while all that can fail does. Each end writes what it heard.
"""

import json
import os
import random
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count, cycle
from pathlib import Path

import rclpy

from support.flying import frames_of
from uav_detector.core.storage import replacing
from uav_detector.messages import topics
from uav_detector.messages.common import header, stamp_of
from uav_detector.messages.detection_array import DETECTION_ARRAY
from uav_detector.messages.images import COMPRESSED_IMAGE
from uav_detector.messages.navigation import INPUTS
from uav_detector.messages.notes import NOTE
from uav_detector.ros.harness import STAGES, Harness
from uav_detector.ros.launch.planning import flight_environment
from uav_detector.ros.stage_node import RESULT_QOS, kept
from uav_detector.ros.types import TYPES

NAMESPACE = "/drone"
KINDS = {"compressed": COMPRESSED_IMAGE, **{n: INPUTS[n] for n in ("camera_info", "pose", "fix")}}


def start_node(name):
    os.environ.update(flight_environment(os.environ))
    rclpy.init()
    return rclpy.create_node(name, namespace=NAMESPACE)


def summary(alerts):
    return [[int(d.id), stamp_of(a), d.bbox.size_x] for a in alerts for d in a.detections]


def write(path, record):
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(record))


class Drone:
    def __init__(self, folder, bag, gallery):
        self.disk = folder / "disk"
        self.disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=48m", "none", self.disk], check=True)
        environment = {**os.environ, **flight_environment(os.environ)}
        environment["XDG_STATE_HOME"] = str(self.disk)
        options = ["-r", f"__ns:={NAMESPACE}", "-p", f"gallery:={gallery}", "-p", "long_side:=640"]
        options += ["-p", "alert_on:=yellow-bus"]

        def spawn(name):
            command = [sys.executable, "-m", f"uav_detector.ros.nodes.{name}", "--ros-args"]
            return subprocess.Popen([*command, *options], env=environment)

        self.nodes = Harness(start_node("camera"), spawn, folder / "drone.log")
        self.alerts = self.nodes.listen(DETECTION_ARRAY, topics.ALERTS, kept(400))
        self._outputs = {
            name: self.nodes.node.create_publisher(
                TYPES[kind], topics.IMAGE if name == "compressed" else name, RESULT_QOS
            )
            for name, kind in KINDS.items()
        }
        self._frames, self._stamps = cycle(frames_of(Path(bag))), count(10**18, 200_000_000)
        for name in STAGES:
            self.nodes.start(name)

    def fly(self, frames):
        """Send each frame until it has got through."""
        for _ in range(frames):
            frame, stamp, sent = next(self._frames), next(self._stamps), [0.0]
            frame["pose"].pose.position.x += 500  # so that each lap is over new ground

            def through(frame=frame, stamp=stamp, sent=sent):
                if time.monotonic() > sent[0] + 1:
                    sent[0] = time.monotonic()
                    for name in reversed(KINDS):
                        frame[name].header = header(TYPES, stamp, frame[name].header.frame_id)
                        self._outputs[name].publish(frame[name])
                return self.nodes.received

            self.nodes.wait_for("a frame", through, 180)
            self.nodes.received.clear()

    def wait(self, seconds):
        until = time.monotonic() + seconds
        self.nodes.wait_for("nothing", lambda: time.monotonic() > until)

    def kill(self, names):
        processes = [self.nodes.processes.pop(name) for name in names]
        for process in processes:
            process.kill()
        for name, process in zip(names, processes):
            process.wait()
            self.nodes.start(name)

    def fill_disk(self, full):
        if not full:
            (self.disk / "filler").unlink(missing_ok=True)
            return
        with suppress(OSError), (self.disk / "filler").open("ab", 0) as file:
            while file.write(bytes(2**20)):
                pass


def link(up):
    subprocess.run(["ip", "link", "set", "radio", "up" if up else "down"], check=True)


def drone(folder, kills, bag, gallery):
    flown, rng, killed = Drone(Path(folder), bag, gallery), random.Random(0), 0
    flown.fly(6)
    for turn in count():
        if killed >= int(kills):
            break
        link(turn % 5 != 1)
        flown.fill_disk(turn % 3 != 2)
        flown.fly(rng.randint(2, 9))
        flown.wait(
            rng.choice([0, 0, 0.005, 0.02, 4])
        )  # in the midst of an alert, or with no camera
        names = STAGES if turn % 4 == 1 else [rng.choice([*STAGES, "classifier_node"])]
        flown.kill(names)
        killed += len(names)
        if rng.random() < 0.2:  # again, while it starts
            flown.wait(rng.uniform(0, 3))
            flown.kill(names[-1:])
            killed += 1
    link(True)
    while True:  # with the camera out, and perhaps a full disk
        write(Path(folder, "published.json"), {"kills": killed, "alerts": summary(flown.alerts)})
        flown.wait(0.5)


def laptop(folder):
    node, boards = start_node("laptop"), []
    alerts = []
    node.create_subscription(TYPES[DETECTION_ARRAY], topics.ALERTS, alerts.append, kept(400))
    node.create_subscription(TYPES[NOTE], topics.BOARD, boards.append, kept(1))
    while True:
        rclpy.spin_once(node)
        if boards:
            board = json.loads(boards.pop().data)
            write(Path(folder, "heard.json"), {"board": board, "alerts": summary(alerts)})


if __name__ == "__main__":
    {"drone": drone, "laptop": laptop}[sys.argv[1]](*sys.argv[2:])
