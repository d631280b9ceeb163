import os
from pathlib import Path

import pytest
import yaml

from uav_detector.core.errors import UserError
from uav_detector.messages import topics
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
    rows = [
        {"topic_metadata": {"name": n, "type": t}, "message_count": 1} for n, t in recorded.items()
    ]
    arguments = given(bag=str(tmp_path), image_topic="")
    with pytest.raises(UserError, match="reindex"):
        planning.replay(arguments)
    document = {"rosbag2_bagfile_information": {"topics_with_message_count": rows}}
    (tmp_path / "metadata.yaml").write_text(yaml.safe_dump(document))
    plan, command = planning.replay(arguments)
    played = command[command.index("--topics") + 1 :]
    assert played == [next(iter(recorded)), "/cam/camera_info", "/mavros/global_position/global"]
    assert plan.overrides == {"use_sim_time": True}
    plan, _ = planning.replay({**arguments, "mavros": "fixed", "mount_pitch": "90"})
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
