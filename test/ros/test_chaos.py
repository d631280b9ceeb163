"""A flight through kills, a cut link, a silent camera and a full disk.

`UAV_DETECTOR_CHAOS_KILLS=200 pytest -s test/ros/test_chaos.py` makes a long one.
"""

import json
import os
import time

from support.hosts import PATIENCE, hosts, plug, wait_for

KILLS = int(os.environ.get("UAV_DETECTOR_CHAOS_KILLS", "7"))


def test_every_published_alert_is_on_the_board_at_the_end_and_only_once(flight, fleet, tmp_path):
    with hosts(tmp_path, "drone", "laptop") as (drone, laptop):
        plug(drone, laptop)
        laptop.python("laptop", "-m", "support.chaos", "laptop", laptop.folder)
        flying = drone.python(
            "drone", "-m", "support.chaos", "drone", drone.folder, KILLS, flight, fleet
        )
        published, heard = drone.folder / "published.json", laptop.folder / "heard.json"
        deadline = time.monotonic() + PATIENCE * KILLS
        while not published.exists():
            assert flying.poll() is None, drone.log("drone")[-3000:]
            assert time.monotonic() < deadline
            time.sleep(0.2)
        ended, ends = time.time(), {}

        def agreed():
            ends.update(json.loads(published.read_text()))
            if not heard.exists() or heard.stat().st_mtime < ended:
                return False
            ends["laptop"] = there = json.loads(heard.read_text())
            ends["board"] = [e["track"] for e in there["board"]["entries"]] + there["board"][
                "others"
            ]
            numbers = {alert[0] for alert in ends["alerts"]}
            return numbers == set(ends["board"]) == {alert[0] for alert in there["alerts"]}

        wait_for("the laptop's board to hold every alert", agreed)
        log = drone.log("drone")
    distinct = set(map(tuple, ends["alerts"] + ends["laptop"]["alerts"]))
    print(f"{ends['kills']} kills, {len(distinct)} alerts, {len(ends['board'])} on the board")
    assert len(distinct) == len(ends["board"]) == ends["laptop"]["board"]["unanswered"] >= 3
    assert "Traceback" not in log
    assert "damaged" not in log
