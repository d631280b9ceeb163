"""A process under `loopback_environment`, between two machines of the test's own."""

import re
from pathlib import Path

import pytest
from support.hosts import hears, hosts, plug, talk

from uav_detector.ros.launch.planning import local_environment, loopback_environment

KNOCK = """
import socket, sys
for port in sys.argv[1:]:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as door:
        door.settimeout(60)
        door.connect(("10.7.0.2", int(port)))
        door.send(b"hello")
        try:
            door.recv(1)
        except ConnectionRefusedError:
            print("closed", port)
"""


def udp_ports(process):
    own = " ".join(str(fd.readlink()) for fd in Path(f"/proc/{process.pid}/fd").iterdir())
    rows = map(str.split, Path(f"/proc/{process.pid}/net/udp").read_text().splitlines()[1:])
    return {int(row[1][-4:], 16) for row in rows if f"socket:[{row[9]}]" in own}


@pytest.mark.usefixtures("each_dds")
def test_it_is_reached_from_its_own_machine_and_from_no_other(tmp_path):
    with hosts(tmp_path, "other", "laptop") as (other, laptop):
        plug(other, laptop)
        menus = talk(laptop, "menus", **loopback_environment(laptop.environment))
        talk(laptop, "rviz")
        talk(other, "stranger", UAV_PEER="10.7.0.2")
        hears(laptop, "rviz", "menus")
        hears(laptop, "menus", "rviz")
        hears(laptop, "rviz", "stranger", 10)
        hears(other, "stranger", "rviz", 10)
        assert "heard stranger" not in laptop.log("menus")
        assert "heard menus" not in other.log("stranger")

        ports = udp_ports(menus)
        other.python("knock", "-c", KNOCK, *ports).wait()
        assert set(map(int, re.findall(r"closed (\d+)", other.log("knock")))) == ports != set()


@pytest.mark.usefixtures("each_dds")
def test_it_is_found_by_the_tests_nodes(tmp_path):
    with hosts(tmp_path, "laptop") as [laptop]:
        talk(laptop, "menus", **loopback_environment(local_environment()))
        talk(laptop, "rviz", **local_environment())
        hears(laptop, "rviz", "menus")
        hears(laptop, "menus", "rviz")


@pytest.mark.usefixtures("each_dds")
def test_ros_localhost_only_goes_with_our_profiles(tmp_path):
    with hosts(tmp_path, "laptop") as [laptop]:
        for name in ("one", "two"):
            talk(laptop, name, ROS_LOCALHOST_ONLY="1")
        hears(laptop, "one", "two")
