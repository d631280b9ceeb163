"""`doctor`'s checks of the machine, on a made-up one."""

import shutil

import pytest
from support.running import call

from uav_detector.cli.doctor import machine, software
from uav_detector.cli.doctor.finding import checked
from uav_detector.engines.settings import ModelSettings
from uav_detector.recognition.settings import ClassifierSettings
from uav_detector.ros.settings import RecordingSettings


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


@pytest.mark.parametrize(
    ("online", "limit", "state"),
    [("0-5", 1109250000, "ok"), ("0-1", 1109250000, "warning"), ("0-5", 803250000, "warning")],
)
def test_a_slow_power_mode_is_found(tmp_path, online, limit, state):
    assert "no Jetson" in machine.power(tmp_path).found
    write(tmp_path / "sys/devices/system/cpu", {"online": online, "present": "0-5"})
    steps = "114750000 803250000 1109250000"
    gpu = tmp_path / "sys/class/devfreq/17000000.gv11b"
    write(gpu, {"max_freq": limit, "available_frequencies": steps})
    assert machine.power(tmp_path).state == state


def test_cyclone_needs_its_buffer_and_its_profile(tmp_path, monkeypatch):
    def remedy():
        return machine.dds(tmp_path, "rmw_cyclonedds_cpp").remedy

    monkeypatch.delenv("CYCLONEDDS_URI", raising=False)
    write(tmp_path, {"proc/sys/net/core/rmem_max": 212992})
    assert "net.core.rmem_max=67108864" in remedy()
    write(tmp_path, {"proc/sys/net/core/rmem_max": 67108864})
    assert "export CYCLONEDDS_URI=file://" in remedy()
    monkeypatch.setenv("CYCLONEDDS_URI", "file:///mine.xml")
    assert remedy() == ""


def test_dockers_own_shared_memory_is_too_small(tmp_path, monkeypatch):
    small = shutil.disk_usage(tmp_path)._replace(total=64 * 2**20)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: small)
    assert "--ipc host" in machine.dds(tmp_path, "rmw_fastrtps_cpp").remedy


def test_a_full_or_impossible_bag_folder_is_a_fault(tmp_path):
    (tmp_path / "file").touch()
    assert machine.disk(RecordingSettings(str(tmp_path / "new"), 0)).state != "fault"
    assert machine.disk(RecordingSettings(str(tmp_path / "new"), 10**9)).state == "fault"
    assert machine.disk(RecordingSettings(str(tmp_path / "file/new"), 0)).state == "fault"


def test_a_failed_check_is_a_finding_with_its_remedy(tmp_path):
    missing = ClassifierSettings(str(tmp_path / "none"))
    state, found, remedy = checked(lambda: software.gallery(missing, ModelSettings()))
    assert (state, remedy) == ("fault", "check the path")
    assert "no such gallery" in found


@pytest.mark.parametrize(
    ("options", "words"),
    [
        # 24 mm are 811 px of the network's 1216, and 0.7 m span 14 px from 40.5 m.
        ("--focal-length 24", "at most 40 m, in a strip 60 m wide"),
        ("--field-of-view 90 --pitch 30", "at most 15 m, in a strip 60 m wide"),
        ("--camera 640x360 --focal-length 24", "at most 21 m"),  # enlarging adds nothing
        ("--camera 1920x1080 --focal-length 24 --tiles 2 --person-size 0.5", "at most 45 m"),
    ],
)
def test_the_greatest_height_follows_from_the_lens(options, words, capsys):
    with pytest.raises(SystemExit, match="0"):
        call("doctor", "--only", "height", "--person-pixels", 14, *options.split())
    [line] = capsys.readouterr().out.splitlines()
    assert words in line
