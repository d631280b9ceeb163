"""Installed outside the checkout, the command finds its model."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import cv2
import pytest
from support.running import ROOT, records

from uav_detector.core.shipped import MODEL_VARIABLE
from uav_detector.io.media.video import video_writer
from uav_detector.ros.launch.planning import ONBOARD_NODES

SHIPPED = ["config", "launch", "models", "resource", "uav_detector"]
FILES = ["colcon.pkg", "MANIFEST.in", "package.xml", "pyproject.toml", "setup.cfg", "setup.py"]


@pytest.fixture(autouse=True)
def default_model(monkeypatch):
    monkeypatch.delenv(MODEL_VARIABLE)


def check(*command, **options):
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def source(tmp_path):
    source = tmp_path / "src"
    for name in SHIPPED:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in FILES:
        shutil.copy(ROOT / name, source)
    return source


def wheel(source):
    check(sys.executable, "-m", "build", "--no-isolation", source)  # by way of an sdist
    return next(source.glob("dist/*.whl"))


def git_url(source):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "all"]):
        check(*git, *arguments)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_pip_install(source, package, dataset, tmp_path):
    # A new environment that borrows our libraries, but not our editable install.
    venv = tmp_path / "venv"
    check(sys.executable, "-m", "venv", "--without-pip", venv)
    libraries = [path for path in sys.path if path.endswith("-packages")]
    (next(venv.glob("lib/*/site-packages")) / "libraries.pth").write_text("\n".join(libraries))
    pip = [
        venv / "bin/python",
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
    ]
    check(*pip, "--ignore-installed", package(source), cwd=tmp_path)
    shutil.rmtree(source)
    picture = next((dataset / "images").iterdir())
    check(venv / "bin/uav-detector", "detect", picture, "-o", "out", cwd=tmp_path)
    assert records(tmp_path / "out")[0]["detections"]
    assert next(venv.glob("lib/*/site-packages/uav_detector/evaluation/report.html"))
    assert next(venv.glob("lib/*/site-packages/uav_detector/report/page/map.js"))
    assert (venv / "share/uav_detector/config/recipes/fine-tune.yaml").is_file()
    with video_writer(tmp_path / "flight.mp4", 5) as add:
        for _ in range(8):  # until the tracks are decided
            add(cv2.imread(str(picture)))
    shutil.copy(ROOT / "models/adcsp-nano.gallery", tmp_path / "fleet.gallery")
    example = re.findall("```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)[0]
    assert "vehicle/" in check(venv / "bin/python", "-c", example, cwd=tmp_path)
    where = "from uav_detector.core.shipped import model_path; print(model_path(''))"
    assert check(venv / "bin/python", "-c", where, cwd=tmp_path).startswith(str(venv))


@pytest.mark.parametrize("options", [[], ["--symlink-install"]])
def test_colcon_build(source, options, dataset, tmp_path):
    check(Path(sysconfig.get_path("scripts")) / "colcon", "build", *options, cwd=tmp_path)
    prefix = tmp_path / "install/uav_detector"
    assert (prefix / "share/uav_detector/launch/flight.launch.py").is_file()
    for node in (*ONBOARD_NODES, "operator_node", "mavros_gimbal_node", "px4_node"):
        assert os.access(prefix / "lib/uav_detector" / node, os.X_OK)
    script = '. install/setup.sh && command -v uav-detector && uav-detector detect "$1" -o out'
    output = check("bash", "-c", script, "-", next((dataset / "images").iterdir()), cwd=tmp_path)
    assert output.startswith(str(prefix))
    assert records(tmp_path / "out")[0]["detections"]
