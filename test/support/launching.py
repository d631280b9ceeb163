"""Running a launch file on a `Host`."""

import os
import re
import sys
from pathlib import Path

import pytest

from support.running import ROOT
from uav_detector.ros.launch.planning import ONBOARD_NODES

needs_launch = pytest.mark.skipif(
    not any(Path(folder, "launch_ros").is_dir() for folder in sys.path),
    reason="this ROS has no `launch`; `make test-humble` runs it",
)
_NODES = (*ONBOARD_NODES, "operator_node")
_PROGRAMS = {
    **{f"lib/uav_detector/{name}": f"uav_detector.ros.nodes.{name}" for name in _NODES},
    "lib/rviz2/rviz2": "support.programs.rviz2",
    "lib/foxglove_bridge/foxglove_bridge": "support.programs.foxglove_bridge",
    "bin/ros2": "support.programs.ros2",
}


def launch(host, name, parameters=None, **arguments):
    """Start `launch/NAME.launch.py`, with stand-ins for `ros2 bag` and viewers. Its log is NAME."""
    prefix = host.folder / "install"
    for path, module in _PROGRAMS.items():
        (prefix / path).parent.mkdir(parents=True, exist_ok=True)
        (prefix / path).write_text(f"#!{sys.executable}\nfrom {module} import main\nmain()\n")
        (prefix / path).chmod(0o755)
    index = prefix / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True, exist_ok=True)
    for package in ("uav_detector", "rviz2", "foxglove_bridge"):
        (index / package).touch()
    if parameters:
        arguments["params_file"] = host.folder / "parameters.yaml"
        arguments["params_file"].write_text(f"/**:\n  ros__parameters: {parameters}\n")
    return host.python(
        name,
        "-m",
        "support.programs.launcher",
        ROOT / f"launch/{name}.launch.py",
        *(f"{key}:={value}" for key, value in arguments.items()),
        AMENT_PREFIX_PATH=f"{prefix}{os.pathsep}{os.environ['AMENT_PREFIX_PATH']}",
        PATH=f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}",
        OVERRIDE_LAUNCH_PROCESS_OUTPUT="screen",
    )


def started(log, program):
    """Return the pid of each start of a program."""
    return [
        int(pid) for pid in re.findall(rf"\[{program}-\d+\]: process started with pid .(\d+)", log)
    ]
