import numpy as np

from uav_detector.evaluation.flight import FlightScore
from uav_detector.messages.detection_array import Labelled

BOXES = np.array([[100.0 * index, 50, 30, 30] for index in range(4)])


def labelled(rows, ids, offset=0.0):
    labels = np.array(["v/new", "v/new", "v/new", "v/car"])[rows]
    positions = BOXES[rows, :3] + offset
    return Labelled(BOXES[rows], labels, np.ones(len(rows)), np.array(ids, str), positions)


def test_a_flight_worked_out_on_paper():
    score = FlightScore(lambda label: label == "v/new")
    alerts = {1: ([0], ["a"]), 3: ([1], ["b"]), 5: ([3], ["d"]), 7: ([0], ["e"])}
    for second in range(10):
        # The first object changes its track, and the third is never found.
        found = labelled([0, 1, 3], ["a" if second < 6 else "e", "b", "d"], (0.3, 0.4, 9))
        score.add(
            second,
            labelled([0, 1, 2, 3], list("0123")),
            found,
            labelled(*alerts.get(second, ([], []))),
        )
    assert score.figures(30) == {
        "alert_recall": 0.333,
        "false_alerts_per_minute": 4,
        "idf1": round(2 * (6 + 10 + 10) / (40 + 30), 3),
        "ground_error_m": 0.5,
        "alert_counts": {"due": 3, "in_time": 1, "late": 1, "false": 1, "repeated": 1},
    }
