"""The alerts on disk, through kills, power cuts and a full disk."""

import os
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np
import pytest

from uav_detector.alerting.alert import Alert
from uav_detector.alerting.storing import archive, records
from uav_detector.alerting.storing.archive import Archive
from uav_detector.alerting.storing.records import CLOSE_UP, key_of
from uav_detector.core.errors import UserError

PAGE = 4096


def alert(track):
    return Alert(
        track, "vehicle/unknown", "vehicle", 0.8, track, [1, 2, 3, 4], [0.5] * 128, raised=track
    )


def picture(track):
    return np.random.default_rng(track).bytes(9000)


def fly(folder, tracks):
    """Store alerts, and end as a kill would."""
    stored = Archive(folder, "a")
    for track in tracks:
        stored.use_numbers(track)
        stored.put(alert(track))
        stored.put_picture(track, CLOSE_UP, picture(track))
        stored.commit()
    return stored


def test_alerts_answers_and_close_ups_come_back(tmp_path):
    stored = fly(tmp_path, [3, 1200])
    stored.put(replace(alert(3), acknowledged=True))
    stored.commit()
    again = Archive(tmp_path, "b")
    assert again.alerts == [replace(alert(3), acknowledged=True), alert(1200)]
    assert again.pictures == {key_of(n, CLOSE_UP): picture(n) for n in (3, 1200)}
    assert (again.numbers, again.before.flight, again.loss, again.fault) == (2000, "a", "", "")
    again.forget(3)
    again.close()
    last = Archive(tmp_path, "c")
    assert (last.alerts, last.before.flight, last.loss) == ([alert(1200)], "", "")


@pytest.mark.parametrize("damage", ["zeroed", "empty", "deleted"])
def test_a_store_that_is_gone_says_so_and_no_number_is_used_again(tmp_path, damage):
    fly(tmp_path, range(1, 6))
    path = tmp_path / "alerts.db"
    path.write_bytes(bytes(path.stat().st_size * (damage == "zeroed")))
    if damage == "deleted":
        path.unlink()
    again = fly(tmp_path, [1001])
    assert again.loss.endswith("0 alert(s) recovered, 5 lost")
    assert again.before.numbers == 1000
    last = Archive(tmp_path, "a")
    assert (last.alerts, last.loss) == ([alert(1001)], "")


@pytest.mark.parametrize("damage", ["header", "root", "rows", "cut", "bit"])
def test_a_damaged_store_gives_back_all_that_is_whole(tmp_path, damage):
    fly(tmp_path, range(1, 41))
    path = tmp_path / "alerts.db"
    content = bytearray(path.read_bytes())
    marks = {track: f'{{"alert": {{"track": {track},'.encode() for track in range(1, 41)}
    at = content.index(marks[20])
    if damage == "cut":
        del content[at // PAGE * PAGE :]
    elif damage == "bit":
        content[at + 3] ^= 1
    else:
        start = {"header": 0, "root": PAGE, "rows": at // PAGE * PAGE}[damage]
        content[start : start + PAGE] = bytes(PAGE)
    path.write_bytes(content)
    whole = [alert(track) for track, mark in marks.items() if mark in content]

    again = Archive(tmp_path, "a")
    assert again.alerts == whole
    assert again.loss.endswith(f"{len(whole)} alert(s) recovered, {40 - len(whole)} lost")
    assert all(body == picture(key // records.PARTS) for key, body in again.pictures.items())
    assert len(again.pictures) >= len(whole) - 3 or damage == "cut"
    assert [file.read_bytes() for file in tmp_path.glob("damaged-*")] == [content]
    assert Archive(tmp_path, "a").alerts == whole


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.call(["mount", "-t", "tmpfs", "-o", "size=24m", "none", tmp_path]):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs root, to mount a small disk")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(folder):
    with suppress(OSError), (folder / "filler").open("ab", 0) as file:
        while file.write(bytes(2**20)):
            pass


def test_a_full_disk_loses_nothing_while_the_reserve_lasts_and_then_says_so(small_disk):
    fly(small_disk, [1])
    fill(small_disk)
    stored = fly(small_disk, range(2, 300))
    assert (len(Archive(small_disk, "a").alerts), stored.fault) == (299, "")
    stored = fly(small_disk, range(300, 2500))
    assert "not being stored" in stored.fault
    (small_disk / "filler").unlink()
    stored.maintain()
    assert len(Archive(small_disk, "a").alerts) == 2499


def test_a_damaged_store_on_a_full_disk_is_recovered_at_each_start_until_there_is_room(small_disk):
    fly(small_disk, [1, 2])
    with (small_disk / "alerts.db").open("r+b") as file:
        file.write(bytes(100))
    for _ in range(2):
        fill(small_disk)
        assert Archive(small_disk, "a").alerts == [alert(1), alert(2)]
    (small_disk / "filler").unlink()
    assert Archive(small_disk, "a").alerts == [alert(1), alert(2)]
    assert (Archive(small_disk, "a").loss, len([*small_disk.glob("damaged-*")])) == ("", 1)


def test_without_any_disk_two_starts_use_different_numbers(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    first = fly(tmp_path / "file/folder", [])
    monkeypatch.setattr(time, "time", lambda now=time.time(): now + 2)  # noqa: B008
    assert Archive(tmp_path / "file/folder", "a").numbers >= first.numbers + 1000
    assert "not being stored" in first.fault


def test_only_the_latest_alerts_keep_their_close_ups(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "KEPT_CLOSE_UPS", 3)
    fly(tmp_path, range(1, 6))
    again = Archive(tmp_path, "a")
    assert (len(again.alerts), [*again.pictures]) == (5, [key_of(n, CLOSE_UP) for n in (3, 4, 5)])


@pytest.mark.parametrize(("clock", "least", "most"), [(3600, 3599, 3602), (-1e9, 0, 1)])
def test_an_alert_from_before_a_power_cut_keeps_its_age_if_the_clock_does(clock, least, most):
    body = records.alert_record(
        replace(alert(1), raised=50), "another", records.boot_time() - 50 - clock
    )
    assert least < -records.stored_alert(body, "this").raised < most


def test_a_later_releases_store_is_left_alone(tmp_path):
    fly(tmp_path, [1])
    with closing(sqlite3.connect(tmp_path / "alerts.db")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(UserError, match="later release"):
        Archive(tmp_path, "a")
