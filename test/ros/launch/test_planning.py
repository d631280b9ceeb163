import json
import os
import re
from pathlib import Path

import pytest
import yaml

from uav_detector.core.errors import UserError
from uav_detector.messages import px4, topics
from uav_detector.messages.navigation import INPUTS
from uav_detector.ros.health import ERROR, OK, WARN, Health
from uav_detector.ros.launch import planning
from uav_detector.ros.operator.link import Link


def given(**arguments):
    defaults = {argument.name: argument.default for argument in planning.PIPELINE_ARGUMENTS}
    others = {
        "image_topic": "/cam/image_raw",
        "bag_dir": "~/my bags",
        "record_camera": "compressed",
    }
    return {**defaults, **others, "rate": "1", "loop": "false", **arguments}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"params_file": "typo.yaml"}, r"typo\.yaml"),
        ({"mavros": "fixed"}, "needs mount_pitch"),
        ({"px4": "fixed"}, "px4:=fixed needs mount_pitch"),
        ({"px4": "gimbal", "mavros": "gimbal"}, "leave one of them off"),
        ({"mount_pitch": "down"}, "give a number"),
    ],
)
def test_a_wrong_argument_stops_the_launch(arguments, message):
    with pytest.raises(UserError, match=message):
        planning.plan(given(**arguments))


def test_by_default_there_is_no_pose_to_guess_from_and_no_naming():
    plan = planning.plan(given(image_topic="/cam/image_raw/compressed"))
    assert plan.remappings == {
        "image": "/cam/image_raw/compressed",
        "camera_info": "/cam/camera_info",
    }
    assert plan.overrides == {}


def test_mavros_wiring(tmp_path):
    plan = planning.plan(given(mavros="gimbal", mavros_namespace="/two/mavros/"))
    assert plan.remappings["pose"] == "/two/mavros/local_position/pose"
    assert plan.remappings["gimbal_status"] == "/two/mavros/gimbal_control/device/attitude_status"
    assert (plan.nodes[-1], plan.overrides) == ("mavros_gimbal_node", {"gimbal": True})
    (tmp_path / "own.yaml").write_text("/**: {ros__parameters: {mount_pitch: 45}}")
    fixed = planning.plan(given(mavros="fixed", params_file=str(tmp_path / "own.yaml")))
    assert fixed.nodes == planning.ONBOARD_NODES


def test_px4_wiring_in_flight_and_in_a_replay(tmp_path):
    arguments = given(px4="gimbal", px4_namespace="uav_1", fix_topic="/gps/fix", bag=str(tmp_path))
    plan = planning.plan(arguments)
    assert (plan.nodes[-1], plan.overrides) == ("px4_node", {"gimbal": True})
    assert [plan.remappings[name] for name in ("pose", "fix", "fmu/out/vehicle_odometry")] == [
        "px4/pose", "/gps/fix", "/uav_1/fmu/out/vehicle_odometry",
    ]  # fmt: skip
    assert "/uav_detector/px4/gimbal" in planning.record_command(
        arguments, plan.remappings, "jazzy"
    )
    raw = {f"/uav_1/{px4.TOPICS[name]}": px4.TYPES[name] for name in px4.TYPES}
    ours = {f"/uav_detector/px4/{name}": INPUTS[name] for name in px4.TYPES}
    for recorded in (raw, ours):
        offered = {"/cam/image_raw": "sensor_msgs/msg/Image", **raw, **recorded}
        replayed, _ = planning.replay({**arguments, "fix_topic": ""}, offered)
        assert [replayed.remappings[name] for name in px4.TYPES] == list(recorded)


def test_the_ground_the_zones_and_tak_are_launch_arguments():
    texts = {"terrain": "a.tif", "take_off": "47,8", "include_zones": "b", "exclude_zones": "c"}
    texts["cot_url"] = "udp://127.0.0.1:4242"
    assert planning.plan(given(**texts)).overrides == texts


@pytest.mark.parametrize(
    ("namespace", "frame"), [("uav_detector", "map"), ("/a/b/", "a/b/map"), ("", "map")]
)
def test_the_foxglove_layout_shows_this_drones_topics_and_loads_no_map_tile(namespace, frame):
    text = planning.foxglove_layout(namespace).read_text()
    panels, prefix = json.loads(text)["configById"], f"/{namespace.strip('/')}/".replace("//", "/")
    shown = {
        topics.VIEW,
        topics.VIEW_MARKERS,
        topics.STREAM,
        topics.ALERTS,
        topics.ALERT_IMAGE,
        topics.ALERT_FIX,
    }
    assert set(re.findall(r'"(/[\w/]+)', text)) == {
        topics.DIAGNOSTICS,
        *(prefix + t for t in shown),
    }
    assert sorted(re.findall(r'"(\w+!\w+)"[,\n]', text)) == sorted(panels)  # each is placed once
    assert panels["3D!live"]["followTf"] == f"{frame}_in_view"
    assert panels["3D!live"]["layers"]["ground"]["frameId"] == frame
    maps = [panel for name, panel in panels.items() if name.startswith("map!")]
    assert {(panel["layer"], panel["customTileUrl"]) for panel in maps} == {("custom", "data:,")}


def test_the_users_own_dds_profiles_are_kept():
    assert planning.flight_environment({})["FASTRTPS_DEFAULT_PROFILES_FILE"].endswith("flight.xml")
    own = {"FASTDDS_DEFAULT_PROFILES_FILE": "mine.xml", "CYCLONEDDS_URI": "mine.xml"}
    assert planning.flight_environment(own) == {}


def test_each_launch_records_its_own_topics_to_a_new_bag():
    arguments = given(namespace="/two/", mavros="gimbal")
    wiring = planning.plan(arguments).remappings
    jazzy, humble = (planning.record_command(arguments, wiring, d) for d in ("jazzy", "humble"))
    assert jazzy[4].startswith(f"{os.environ['HOME']}/my bags/flight_")
    assert jazzy[4] != humble[4]
    assert {"/two/alerts", "/two/gimbal", "/diagnostics", "/mavros/local_position/pose"} < set(
        jazzy
    )
    assert f"/two/{topics.CAMERA_COPY}" in jazzy
    assert "/cam/image_raw" not in jazzy
    assert jazzy[jazzy.index("--max-cache-size") + 1] == "0"
    qos = yaml.safe_load(Path(jazzy[jazzy.index("--qos-profile-overrides-path") + 1]).read_text())
    assert qos["/two/alerts"]["history"] == qos["/two/alert_image"]["history"] == "keep_all"
    assert f"/two/{topics.CAMERA_COPY}" not in qos
    assert set(humble[5:]) - set(jazzy) == {
        "--storage",
        "sqlite3",
        "--storage-preset-profile",
        "resilient",
    }


def test_a_replay_plays_the_inputs_and_none_of_the_recorded_results(tmp_path):
    recorded = {
        "/uav_detector/image_recorded/compressed": "sensor_msgs/msg/CompressedImage",
        "/uav_detector/image_annotated/compressed": "sensor_msgs/msg/CompressedImage",
        "/uav_detector/alert_image": "sensor_msgs/msg/CompressedImage",
        "/uav_detector/alert_fix": "sensor_msgs/msg/NavSatFix",
        "/uav_detector/detections": "vision_msgs/msg/Detection2DArray",
        "/cam/camera_info": "sensor_msgs/msg/CameraInfo",
        "/mavros/local_position/pose": "geometry_msgs/msg/PoseStamped",
        "/mavros/global_position/global": "sensor_msgs/msg/NavSatFix",
    }
    arguments = given(bag=str(tmp_path), image_topic="")
    with pytest.raises(UserError, match="above 0"):
        planning.replay({**arguments, "rate": "0"}, recorded)
    plan, command = planning.replay(arguments, recorded)
    played = command[command.index(str(tmp_path)) + 1 :]
    assert played == [next(iter(recorded)), "/cam/camera_info", "/mavros/global_position/global"]
    assert plan.overrides == {"use_sim_time": True, "cot_url": ""}
    plan, _ = planning.replay({**arguments, "mavros": "fixed", "mount_pitch": "90"}, recorded)
    assert plan.remappings["pose"] == "/mavros/local_position/pose"


def test_a_second_drone_gets_frames_of_its_own_in_rviz():
    manager = yaml.safe_load(planning.rviz_configuration("two").read_text())[
        "Visualization Manager"
    ]
    assert manager["Global Options"]["Fixed Frame"] == "two/map"
    assert manager["Views"]["Current"]["Target Frame"] == "two/map_in_view"
    shown = [
        d.get("Interactive Markers Namespace") or d["Topic"]["Value"]
        for d in manager["Displays"][1:]
    ]
    assert shown == [topics.VIEW_MARKERS, topics.INTERACTIVE_MARKERS, topics.VIEW]


def test_rviz_is_told_not_to_hide_the_picture():
    window = yaml.safe_load(planning.rviz_configuration("one").read_text())["Window Geometry"]
    assert window["Hide Left Dock"] is window["Hide Right Dock"] is False


def test_a_malformed_parameter_file_is_named_with_the_place(tmp_path):
    (tmp_path / "own.yaml").write_text("/**:\n  ros__parameters:\n    a: 1\n   b: 2\n")
    with pytest.raises(UserError, match=r"own\.yaml .* line 4, column 4"):
        planning.plan(given(params_file=str(tmp_path / "own.yaml")))


def test_a_peer_must_be_an_address():
    with pytest.raises(UserError, match="IPv4 address"):
        planning.flight_environment({"UAV_PEER": "10.7.0"})


def test_silence_is_never_all_clear():
    link = Link()
    assert link.health(0, 0).message.startswith("NO LINK")
    for node in planning.ONBOARD_NODES:
        link.hear(node, Health(OK, "OK"), 10)
    assert link.health(11, 0) == (OK, "Detecting")
    assert link.health(11, 4).level == ERROR
    assert link.health(17, 0) == (ERROR, "LINK LOST for 7 s")
    link.hear("classifier_node", Health(WARN, "odd"), 11)
    assert link.health(12, 0) == (WARN, "odd")
    assert link.health(13.5, 0) == (ERROR, "NOT DETECTING: detector_node is silent")


def test_a_node_changes_no_profile_but_a_shipped_one(tmp_path):
    mine = {"FASTRTPS_DEFAULT_PROFILES_FILE": str(tmp_path / "fastdds_flight.xml")}
    assert set(planning.node_environment(mine)) == {"CYCLONEDDS_URI"}
    copy = planning.node_environment({})["FASTRTPS_DEFAULT_PROFILES_FILE"]
    assert all(part in Path(copy).read_text() for part in ("UDPv4", ">16777216<"))
