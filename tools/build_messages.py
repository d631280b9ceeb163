"""Generate vision_msgs, tf2_msgs and docker/'s messages into this environment, by the ROS wheels.

No package registry carries them. Where ROS 2 is installed, use its own packages instead.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

from uav_detector.messages.vision import DEFINITIONS

PACKAGES = {
    "vision_msgs": DEFINITIONS,
    "tf2_msgs": {"TFMessage": "geometry_msgs/TransformStamped[] transforms\n"},
}
PACKAGE = """<package format="3">
  <name>@NAME@</name>
  <version>4.1.1</version>
  <description>The @NAME@ types that uav_detector uses</description>
  <maintainer email="maintainers@uav-detector.example">uav_detector maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
"""
PROJECT = """cmake_minimum_required(VERSION 3.16)
project(@NAME@)
foreach(name ament_cmake rosidl_default_generators std_msgs geometry_msgs)
  find_package(${name} REQUIRED)
endforeach()
file(GLOB messages RELATIVE ${CMAKE_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(@NAME@ ${messages} DEPENDENCIES std_msgs geometry_msgs)
ament_package()
"""


def _repair_header_paths(prefix: Path) -> None:
    """Point the wheels' CMake files at our headers, not those of the machine that built them."""
    for path in prefix.glob("share/*/cmake/*.cmake"):
        text = path.read_text()
        mended = re.sub(r'/opt/python/[^;"]*/numpy/_?core/include', np.get_include(), text)
        mended = re.sub(
            r'/opt/python/[^;"]*/include/python[\d.]+', sysconfig.get_path("include"), mended
        )
        if mended != text:
            path.write_text(mended)


def _write(source: Path, package: str, definitions: "dict[str, str]") -> None:
    (source / "msg").mkdir(parents=True)
    (source / "package.xml").write_text(PACKAGE.replace("@NAME@", package))
    (source / "CMakeLists.txt").write_text(PROJECT.replace("@NAME@", package))
    for name, text in definitions.items():
        (source / "msg" / f"{name}.msg").write_text(text)


def build(source: Path) -> None:
    """Build and install the package in a folder."""
    prefix = Path(sys.prefix)
    _repair_header_paths(prefix)
    environment = {
        **os.environ,
        "AMENT_PREFIX_PATH": str(prefix),
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
    variables = {
        "CMAKE_PREFIX_PATH": prefix,
        "CMAKE_INSTALL_PREFIX": prefix,
        "Python3_EXECUTABLE": sys.executable,
        "BUILD_TESTING": "OFF",
    }
    for arguments in (
        ["-S", ".", "-B", "build", *(f"-D{name}={value}" for name, value in variables.items())],
        ["--build", "build", "--target", "install", "--parallel", str(os.cpu_count())],
    ):
        step = subprocess.run(
            ["cmake", *arguments], cwd=source, env=environment, check=False,
            text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        )  # fmt: skip
        if step.returncode:
            sys.exit(f"{step.stdout}\n{source.name} needs a C++ compiler and Python's headers.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for package, definitions in PACKAGES.items():
            _write(Path(folder, package), package, definitions)
        for own in Path(__file__).parents[1].glob("docker/*_msgs"):
            shutil.copytree(own, Path(folder, own.name))
        for source in Path(folder).iterdir():
            build(source)
