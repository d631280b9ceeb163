"""The containers cannot be built here, so this holds their files against the package's."""

import re
from xml.etree import ElementTree

import pytest
import yaml
from support.running import ROOT

from uav_detector.core.storage import user_folder

SERVICES = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]
GUIDE = (ROOT / "docs/deployment.md").read_text()


def mounts(service):
    return {re.sub(r"\${.*}", "", volume).split(":")[1] for volume in SERVICES[service]["volumes"]}


def test_what_must_outlive_a_container_is_mounted(monkeypatch):
    monkeypatch.setenv("HOME", "/root")
    for kind in ("CACHE", "DATA", "STATE"):
        monkeypatch.delenv(f"XDG_{kind}_HOME")
    assert {str(user_folder(kind)) for kind in ("cache", "data", "state")} <= mounts("detector")
    assert f":{user_folder('data')} " in GUIDE  # the operator's key
    assert SERVICES["camera"]["working_dir"] in mounts("camera") & mounts("detector")


def test_both_containers_get_the_same_dds():
    for service in SERVICES.values():
        assert {"RMW_IMPLEMENTATION", "ROS_DOMAIN_ID", "UAV_PEER"} <= set(service["environment"])


@pytest.mark.parametrize("image", ["xavier", "orin", "desktop"])
def test_every_image_is_humble_on_cyclone(image):
    text = (ROOT / f"docker/{image}.Dockerfile").read_text()
    assert re.search(r"^FROM \S*ros:humble-", text, re.M)
    assert "\nENV RMW_IMPLEMENTATION=rmw_cyclonedds_cpp\n" in text
    assert image == "desktop" or all(
        f"\nCOPY docker/{name}_msgs src/" in text for name in ("mavros", "px4")
    )
    assert all(
        f'"{name}>=' in text for name in ("defusedxml", "pyproj", "pytak", "shapely", "tifffile")
    )


def test_gscam_reopens_a_stream_that_ends():
    commands = re.findall(r"^CAMERA=.*gscam_node.*", GUIDE, re.M)
    assert commands
    assert all("-p reopen_on_eof:=true" in command for command in commands)


def test_the_install_lines_keep_numpy_1():
    lines = re.findall(r"^pip install.*", (ROOT / "docs/ros.md").read_text(), re.M)
    assert lines
    assert all('"numpy<2"' in line for line in lines)


def test_rosdep_installs_every_package_that_is_started_or_spoken():
    declared = {tag.text for tag in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    paths = [*(ROOT / "launch").glob("*.py"), *(ROOT / "uav_detector/ros").rglob("*.py")]
    source = "".join(path.read_text() for path in paths)
    used = {*re.findall(r'package="(\w+)"', source), *re.findall(r'"(\w+)/msg/', source)}
    assert {"rviz2", "mavros_msgs"} <= used - {"uav_detector"} <= declared
