"""Running the command as a user does."""

import json
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

ROOT = Path(__file__).resolve().parents[2]
MODELS = sorted(path.stem for path in (ROOT / "models").glob("*.onnx"))
COMMAND = [sys.executable, "-c", "from uav_detector.cli.main import main; main()"]


def run(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, cwd=ROOT, **options)


def call(*arguments):
    """Run a command in this process, which is quicker. Its `UserError` is raised."""
    with mock.patch.dict(os.environ):  # the command sets variables for itself
        from uav_detector.cli.main import commands

        commands(list(map(str, arguments)), standalone_mode=False)


def succeeds(*arguments):
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def figures(*arguments):
    return json.loads(succeeds(*arguments, "--json"))


def fails(*arguments):
    """Return the one line of error."""
    result = run(*arguments)
    assert result.returncode != 0
    assert "Traceback" not in result.stderr
    last = result.stderr.splitlines()[-1]
    assert last.startswith("Error: ")
    return last


def records(folder):
    return [json.loads(line) for line in (folder / "detections.jsonl").read_text().splitlines()]


def tensorrt_check(name):
    """Return a path made by tools/install_tensorrt_checks.py; in CI it must be there."""
    path = Path(os.environ.get("UAV_DETECTOR_TENSORRT", ROOT / ".venv/tensorrt")) / name
    if not path.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{path} is not installed")
    return path
