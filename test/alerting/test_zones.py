import pytest
from support.hovering import STRANGE, Flight
from support.maps import rectangle, write_zone

from uav_detector.core.errors import UserError


def flying(**zones):
    """Its three objects stand 2, 22 and 42 m south of the drone."""
    flight = Flight(**zones)
    flight.located = True
    return flight


def alerted(flight, **options):
    flight.see([STRANGE] * 3, **{"spacing": 300, **options})
    return sorted(round(-alert.position[1]) for alert in flight.alerts)


@pytest.fixture
def zone(tmp_path):
    return lambda near, far: write_zone(tmp_path / f"{near}-{far}", rectangle(-50, -far, 50, -near))


def test_objects_alert_only_inside_some_zones_and_never_inside_others(zone):
    assert alerted(flying()) == [2, 22, 42]
    assert alerted(flying(include_zones=zone(10, 50))) == [22, 42]
    assert alerted(flying(exclude_zones=zone(30, 50))) == [2, 22]
    assert alerted(flying(include_zones=zone(10, 50), exclude_zones=zone(30, 50))) == [22]


def test_an_object_alerts_once_when_it_comes_in(zone):
    flight = flying(include_zones=zone(45, 60))
    assert alerted(flight) == []
    for spacing in range(300, 340, 2):
        flight.see([STRANGE] * 3, 0.1, spacing=spacing)
    assert [(alert.track, round(alert.position[1])) for alert in flight.alerts] == [(3, -45)]


def test_without_a_place_no_alert_is_lost_and_that_is_said(zone, caplog):
    flight = Flight(include_zones=zone(10, 50))
    flight.see([STRANGE] * 3, spacing=300)
    assert len(flight.alerts) == 3
    assert caplog.text.count("they alert whatever the zones") == 1


def test_swapped_coordinates_are_pointed_out_and_a_missing_file_is_refused(tmp_path):
    swapped = [corner[::-1] for corner in rectangle(-50, -50, 50, 50)]
    flight = flying(include_zones=write_zone(tmp_path / "swapped.geojson", swapped))
    assert alerted(flight) == []
    assert "every zone of swapped.geojson is over 50 km away" in flight.analyser.zones.fault
    with pytest.raises(UserError, match=r"typo\.kml: no such file"):
        Flight(exclude_zones="typo.kml")
