"""Alerts and answers, on embeddings whose truth is known."""

from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.builders import FINGERPRINT, around, detections, examples

from uav_detector.alerting import raising
from uav_detector.alerting.commands import OperatorCommands
from uav_detector.alerting.journal import Journal, stored_alert
from uav_detector.alerting.rules import RULES
from uav_detector.alerting.settings import AlertSettings
from uav_detector.alerting.views import Views
from uav_detector.core.clock import SECOND
from uav_detector.core.errors import UserError
from uav_detector.detection.engine import ModelInfo
from uav_detector.geolocation.camera_model import CameraModel
from uav_detector.geolocation.pose_buffer import Reading
from uav_detector.geolocation.settings import GroundSettings
from uav_detector.pipeline import Analyser
from uav_detector.recognition.classifier import Classifier
from uav_detector.recognition.gallery import Gallery
from uav_detector.recognition.loading import save_named
from uav_detector.recognition.patches import Patch
from uav_detector.settings import PipelineSettings

INFO = ModelInfo("test", ("person", "vehicle"), (8,), ((8, 8),), 20, 640, (), FINGERPRINT)
CAR, BUS, GUARD, STRANGE, ODD = 0, 1, 2, 9, 10
GALLERY = Gallery.calibrated(
    examples(
        {"vehicle/car": 300, "vehicle/bus": 300, "person/guard": 300}, np.random.default_rng(0)
    ),
    INFO,
    0.05,
)


class Flight:
    """A hovering camera over objects in a grid, each given by the axis of its embedding."""

    def __init__(self, gallery=GALLERY, naming=True, **settings):
        ground = GroundSettings(mount_pitch=90)
        chosen = PipelineSettings(alerts=AlertSettings(**settings), ground=ground)
        self.analyser = Analyser(Classifier(gallery, INFO), chosen)
        self.analyser.pose_buffer.camera_model = CameraModel(
            (1280, 720), np.diag([900.0, 900, 1]), np.empty(0)
        )
        self.views, self.alerts, self.stamp, self.located = Views(), [], 100 * SECOND, False
        self.answer = OperatorCommands(
            self.analyser.store, self.analyser.classifier, self.views, "a", naming
        )
        self._rng, self._sequence = np.random.default_rng(1), 0

    def see(self, axes, seconds=2.0, rate=10, size=30, score=0.9, head=1, spacing=60):
        places = [
            [20 + spacing * (i % 20), 20 + 45 * (i // 20), size, size] for i in range(len(axes))
        ]
        for _ in range(round(seconds * rate)):
            appearances = np.reshape([around(axis, 1, self._rng, 0.02) for axis in axes], (-1, 16))
            found = detections(places, [score] * len(axes), [head] * len(axes), appearances)
            self._sequence, self.stamp = self._sequence + 1, self.stamp + SECOND // rate
            found = replace(found, frame=found.frame._replace(sequence=self._sequence))
            if self.located:
                pose = Reading(self.stamp, "map", np.array([0, 0, 60.0]), np.array([0, 0, 0, 1.0]))
                self.analyser.pose_buffer.poses.add(pose)
            result = self.analyser(found, self.stamp)
            self.alerts += result.alerts
            assert result.detections.alerts.sum() == len(result.alerts)
            for track in self.views.wanted(
                result.detections, result.alerted, self.analyser.clock.now
            ):
                patch = Patch(f"{track} {self._sequence}".encode(), np.ones(4))
                self.views.add(track, self.views.asked(track, self._sequence), patch)
        return result.detections.labels.tolist()


@pytest.mark.parametrize("rate", [30, 10, 1])
def test_an_unknown_alerts_once_at_any_frame_rate(rate):
    flight = Flight()
    assert flight.see([CAR, STRANGE], 6, rate) == ["vehicle/car", "vehicle/unknown"]
    assert [alert.track for alert in flight.alerts] == [2]


@pytest.mark.parametrize("options", [{"size": 10}, {"score": 0.4}, {"seconds": 0.5}])
def test_what_is_tiny_doubtful_or_fleeting_does_not(options):
    flight = Flight()
    flight.see([STRANGE], **options)
    assert not flight.alerts


def test_one_odd_frame_changes_no_label():
    flight = Flight()
    flight.see([CAR])
    assert flight.see([BUS], 0.1) == flight.see([STRANGE], 0.1) == ["vehicle/car"]
    assert not flight.alerts


def test_the_settings_choose_what_alerts():
    flight = Flight(alert_on=["bus"], alert_classes="vehicle")
    flight.see([CAR, BUS])
    flight.see([], 3)
    flight.see([STRANGE], head=0)
    assert [alert.label for alert in flight.alerts] == ["vehicle/bus"]
    with pytest.raises(UserError, match="alert_on names 'buss'"):
        Flight(alert_on="car, buss")


@pytest.mark.parametrize(
    ("located", "again", "count"), [(True, STRANGE, 1), (True, ODD, 2), (False, STRANGE, 2)]
)
def test_an_object_that_is_found_again_in_its_place_does_not_alert_again(located, again, count):
    flight = Flight()
    flight.located = located
    for axes in ([STRANGE], [], [again]):
        flight.see(axes, 4)
    assert len(flight.alerts) == count


@pytest.mark.parametrize("jump", [1.7e9, -2])
def test_setting_the_clock_loses_no_track_and_repeats_no_alert(jump):
    flight = Flight()
    flight.see([STRANGE])
    flight.stamp += int(jump * SECOND)
    flight.see([STRANGE])
    assert (len(flight.alerts), flight.analyser.tracks.last_id) == (1, 1)


def test_after_the_camera_has_been_out_an_unknown_object_in_the_same_pixels_alerts():
    flight = Flight()
    flight.see([STRANGE])
    flight.stamp += 60 * SECOND
    flight.see([STRANGE])
    assert len(flight.alerts) == 2


def test_an_unknown_object_that_passes_behind_an_alerted_one_alerts_when_they_part():
    flight = Flight()
    flight.see([STRANGE])
    for spacing in range(0, 30, 2):
        flight.see([STRANGE, ODD], 0.2, spacing=spacing)
        assert len(flight.alerts) == 1 + (spacing >= 15)


def test_a_bag_that_starts_again_alerts_again_under_a_new_id():
    flight = Flight()
    flight.see([STRANGE])
    flight.analyser.restart()
    flight.see([STRANGE])
    assert [alert.track for alert in flight.alerts] == [1, 2]


def test_dusk_gives_one_warning_every_alert_and_bounded_memory(caplog):
    flight = Flight()
    for _ in range(3):
        flight.see([STRANGE] * 300, 1.5, 4)
        flight.see([], 3, 4)
    assert caplog.text.count("gallery does not fit") == 1
    assert (len(flight.alerts), len(flight.analyser.store.by_track)) == (900, 400)


@pytest.mark.parametrize("name", ["../white van", "car", "boat/dinghy"])
def test_a_name_takes_effect_at_once_is_saved_and_can_be_undone(name, tmp_path):
    flight, path = Flight(), tmp_path / "gallery"
    label = name if "/" in name else f"vehicle/{name}"
    flight.see([STRANGE, ODD], 3)
    assert flight.answer(f"name 1 {name}").taught
    assert flight.see([STRANGE, ODD], 0.1) == [label, "vehicle/unknown"]
    save_named(flight.analyser.classifier.gallery, flight.answer.clip, path)
    restarted = Flight(Gallery.load(path))
    assert restarted.see([STRANGE, ODD]) == [label, "vehicle/unknown"]
    assert len(restarted.alerts) == 1
    assert [p.name for p in tmp_path.iterdir()] == ["gallery"]

    flight.answer("undo")
    assert flight.see([STRANGE, ODD])[0] == "vehicle/unknown"
    save_named(flight.analyser.classifier.gallery, flight.answer.clip, path)
    assert len(Gallery.load(path).examples) == len(GALLERY.examples)


def test_saving_a_name_keeps_what_a_command_changed_meanwhile(tmp_path):
    flight = Flight()
    flight.see([STRANGE])
    flight.answer("name 1 ours")
    GALLERY.holding(GALLERY.examples.take(GALLERY.examples.labels != "vehicle/bus")).save(
        tmp_path / "g"
    )
    save_named(flight.analyser.classifier.gallery, flight.answer.clip, tmp_path / "g")
    assert set(Gallery.load(tmp_path / "g").examples.labels) == {
        "vehicle/car",
        "person/guard",
        "vehicle/ours",
    }


def test_a_cluster_takes_in_its_first_member_though_that_has_gone():
    flight = Flight()
    for axes in ([STRANGE], [], [CAR, STRANGE]):
        flight.see(axes, 3)
    assert [alert.label for alert in flight.alerts] == ["vehicle/unknown-1"] * 2


def test_a_cluster_is_named_as_one():
    flight = Flight()
    assert flight.see([STRANGE, ODD, STRANGE], 3)[::2] == ["vehicle/unknown-1"] * 2
    assert flight.answer("name unknown-1 tanker").text == "named 2 tracks vehicle/tanker"
    assert flight.answer("ack all").text == "acknowledged 3 tracks"


@pytest.mark.parametrize(
    ("answer", "naming", "cause"),
    [
        ("name 1 ours", False, "naming is off"),
        ("name unknown-7 ours", True, "no alert is"),
        ("name 1 unknown", True, "no label"),
        ("name 1 " + "x" * 200, True, "over 120"),
        ("undo", True, "no recent name"),
        ("delete 1", True, "send `ack"),
    ],
)
def test_refusals_change_nothing(answer, naming, cause):
    flight = Flight(naming=naming)
    flight.see([STRANGE])
    with pytest.raises(UserError, match=cause):
        flight.answer(answer)
    assert flight.analyser.classifier.gallery is GALLERY


@given(
    st.lists(
        st.sampled_from(["ack", "name", "undo", "1", "all", "unknown-1"]) | st.text(max_size=4),
        max_size=4,
    )
)
def test_any_answer_is_carried_out_or_refused(words):
    flight = Flight()
    flight.see([STRANGE], 1.5, 4)
    try:
        assert flight.answer(" ".join(words)).alerts
    except UserError:
        assert flight.analyser.classifier.gallery is GALLERY


def test_sinks_hear_of_an_alert_once_and_then_of_each_answer():
    flight, heard = Flight(), []
    flight.analyser.store.sinks.append(Mock(send=lambda a, new: heard.append((a.track, new))))
    flight.see([CAR, STRANGE], 3)
    flight.answer("ack 2")
    assert heard == [(2, True), (2, False)]


def test_a_rule_needs_nothing_but_the_table(monkeypatch):
    def large(tracks, slots, settings):
        return tracks.boxes[slots, 2] > 40

    monkeypatch.setattr(raising, "RULES", (*RULES, large))
    for size, count in ((30, 0), (44, 1)):
        flight = Flight()
        flight.see([CAR], size=size)
        assert len(flight.alerts) == count


def test_a_released_journal_gives_its_alerts_back_and_is_written_alike():
    stored = {
        "track": 7, "label": "unknown", "kind": "vehicle", "score": 0.8, "stamp": 5,
        "box": [1, 2, 3, 4], "look": [1, 0], "position": None, "covariance": None,
        "latitude_longitude": None, "last_position": None, "acknowledged": True, "name": "",
        "frame_id": "camera", "raised": 3.5, "first_seen": 1, "last_seen": 2,
    }  # fmt: skip
    alert, journal = stored_alert(stored), Journal(7)
    assert (alert.class_name, alert.appearance) == ("vehicle", [1, 0])
    journal.send(alert, new=False)
    assert list(journal.read())[-1] == {"alert": stored}
