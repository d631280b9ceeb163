"""The launch files, run by `launch` itself. `test_link.py` flies `flight.launch.py`."""

import os
import re
import signal

import pytest
from support.hosts import hosts, wait_for
from support.launching import launch, needs_launch, started

from uav_detector.io.bags.writer import BagWriter
from uav_detector.messages.common import header
from uav_detector.messages.images import to_compressed_image

pytestmark = needs_launch


@pytest.fixture
def host(tmp_path):
    with hosts(tmp_path, "host") as [host]:
        yield host


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("flight", {"parameters": "{min_score: [1"}, r"parameters\.yaml is not valid .* line \d"),
        (
            "flight",
            {"parameters": "{a: [1, b]}"},
            r"parameters\.yaml.* line_num 2$",
        ),
        ("replay", {"bag": "nowhere"}, "give the folder of a ROS 2 bag"),
    ],
    ids=["syntax", "structure", "bag"],
)
def test_a_wrong_argument_ends_the_launch_with_one_line(host, name, arguments, words):
    launch(host, name, **arguments).wait(180)
    assert re.search(words, host.log(name), re.M)
    assert "Traceback" not in host.log(name)
    assert "process started" not in host.log(name)


def test_a_replay_plays_every_split_of_a_bag_whose_power_was_cut(host, view, tmp_path):
    (tmp_path / "bag").mkdir()
    stamps = [10**18 + index * 10**9 // 2 for index in range(12)]
    for split in range(3):
        with BagWriter(tmp_path / f"part{split}") as part:
            for stamp in stamps[4 * split : 4 * split + 4]:
                stamped = header(part.types, stamp, "camera")
                image = to_compressed_image(part.types, stamped, view.image[:192, :320])
                part.write("/camera/image/compressed", stamp, image)
        next(tmp_path.glob(f"part{split}/*.mcap")).rename(tmp_path / f"bag/bag_{split}.mcap")
    host.python("watcher", "-m", "support.programs.watcher")
    process = launch(host, "replay", {"long_side": 320}, bag=tmp_path / "bag", loop="true", delay=0)

    def detected():
        return set(map(int, re.findall(r"^frame (\d+)$", host.log("watcher"), re.M)))

    wait_for("every frame", lambda: detected() == set(stamps))
    process.send_signal(signal.SIGINT)
    assert process.wait(120) == 0
    assert "Traceback" not in host.log("replay")


def test_the_operators_rviz_is_fed_in_the_drones_frames_and_closing_it_ends_all(host):
    process = launch(host, "operator", namespace="two")
    wanted = ("fixed frame two/map", "picture", "deleting all: True", "marker in two/map: NO LINK")
    wait_for("the displays", lambda: all(words in host.log("operator") for words in wanted))
    os.kill(started(host.log("operator"), "rviz2")[0], signal.SIGKILL)
    process.wait(120)
    assert re.search(r"operator_node-\d\]: process has finished cleanly", host.log("operator"))


def test_foxgloves_bridge_only_watches_and_only_for_this_machine(host):
    launch(host, "operator", namespace="two", viewer="foxglove").wait(180)
    assert "serving 127.0.0.1:8765 with ['connectionGraph']" in host.log("operator")
    assert re.search(r"ws://127.0.0.1:8765 .* layout \S+foxglove_two.json", host.log("operator"))
