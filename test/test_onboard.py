"""What must hold on the drone's Python as well as on the desk's."""

import ast
import subprocess
import sys
import threading
from dataclasses import asdict

import pytest
import yaml
from support.running import ROOT

from uav_detector.ros import settings
from uav_detector.ros.launch import planning
from uav_detector.ros.worker import NewestWorker


def test_the_nodes_and_the_launch_file_are_python_3_8():
    paths = [*(ROOT / "uav_detector/ros").rglob("*.py"), *(ROOT / "launch").glob("*.py")]
    trees = [ast.parse(path.read_text(), feature_version=(3, 8)) for path in paths]
    assert len(trees) > 8


def test_the_command_starts_without_heavy_imports():
    code = "import sys, uav_detector.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"torch", "rclpy", "rosbags", "onnxruntime", "cv2"} & set(loaded)


def test_the_parameter_file_lists_every_setting_at_its_default():
    groups = settings.PARAMETER_GROUPS
    [path] = planning.parameter_files("")
    listed = yaml.safe_load((ROOT / path).read_text())["/**"]["ros__parameters"]
    assert listed == {name: value for group in groups for name, value in asdict(group()).items()}


def test_the_newest_frame_wins_and_the_rest_are_counted():
    handled, busy, free = [], threading.Semaphore(0), threading.Event()

    def handle(item):
        handled.append(item)
        busy.release()
        free.wait()

    worker = NewestWorker(handle)
    worker.offer(0)
    assert busy.acquire(timeout=30)
    for item in (1, 2, 3):
        worker.offer(item)
    free.set()
    assert busy.acquire(timeout=30)
    assert worker.stop(30)
    assert (handled, worker.dropped) == ([0, 3], 2)


def test_a_failure_in_the_worker_reaches_the_node():
    started = threading.Event()
    worker = NewestWorker(lambda item: (started.set(), 1 / item))
    worker.offer(0)
    assert started.wait(30)
    assert worker.stop(30)
    with pytest.raises(ZeroDivisionError):
        worker.check()
