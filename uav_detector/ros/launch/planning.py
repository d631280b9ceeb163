"""The decisions that a launch makes, kept out of the launch files so that they can be tested."""

from __future__ import annotations

import re
import sys
import uuid
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from uav_detector.core.errors import UserError
from uav_detector.core.shipped import shipped_file
from uav_detector.core.storage import read_yaml, replacing, user_folder
from uav_detector.messages import inputs, px4, topics
from uav_detector.messages.navigation import INPUTS
from uav_detector.messages.operator import map_frame
from uav_detector.ros.launch import network

ONBOARD_NODES = ("detector_node", "postprocess_node", "classifier_node", "visualizer_node")
CANNOT_START, FAILED = 1, 70  # exit statuses
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_CYCLONE = "CYCLONEDDS_URI"
_OUR_INTERFACES = "<CycloneDDS><!--uav_detector--><Domain><General>"
_BUFFER_ALONE = '<Internal><SocketReceiveBufferSize max="64MiB"/></Internal>'
_SEGMENT, _NODE_SEGMENT = (f"<segment_size>{mib * 2**20}<" for mib in (64, 16))
_MAVROS = {"pose": "local_position/pose", "fix": "global_position/global"}
_MAVROS_GIMBAL = "gimbal_control/device/attitude_status"
# Launch arguments that stand in for the parameters of their names.
_TEXTS = (
    "model", "gallery", "engine", "terrain", "take_off", "include_zones", "exclude_zones",
    "cot_url",
)  # fmt: skip
_SPLIT_SECONDS = 30  # what a power cut can cost, at most
_KEPT = (
    topics.ALERTS, topics.ALERT_IMAGE, topics.ALERT_FIX, topics.STATES, topics.REPLIES,
    topics.CONFIGURATION,
)  # fmt: skip
_RECORDED = (*_KEPT, topics.DETECTIONS, topics.ANSWER, topics.STREAM, topics.DIAGNOSTICS, "/rosout")


class Argument(NamedTuple):
    """A launch argument."""

    name: str
    default: str
    description: str
    choices: list[str] | None = None


SWITCH = ["true", "false"]
NAMESPACE_ARGUMENT = Argument(
    "namespace", topics.NAMESPACE, "Keeps this drone's topics, frames and diagnostics its own."
)
PIPELINE_ARGUMENTS = (
    NAMESPACE_ARGUMENT,
    Argument("params_file", "", "Parameters that differ from config/parameters.yaml."),
    Argument("model", "", "The model file, in place of the parameter."),
    Argument("gallery", "", "The gallery file, in place of the parameter."),
    Argument("engine", "", "auto, tensorrt or onnxruntime, in place of the parameter."),
    Argument(
        "naming",
        "",
        "true lets the operator name alerts, in place of the parameter.",
        ["", *SWITCH],
    ),
    Argument("terrain", "", "An elevation GeoTIFF, in place of the parameter."),
    Argument("take_off", "", "LATITUDE,LONGITUDE, in place of the parameter."),
    Argument(
        "include_zones", "", "GeoJSON or KML to alert only inside, in place of the parameter."
    ),
    Argument(
        "exclude_zones", "", "GeoJSON or KML never to alert inside, in place of the parameter."
    ),
    Argument("cot_url", "", "Where TAK takes alerts, in place of the parameter."),
    Argument("camera_info_topic", "", "CameraInfo; empty for the one beside the camera."),
    Argument("pose_topic", "", "PoseStamped or Odometry of the camera, or of what carries it."),
    Argument("gimbal_topic", "", "QuaternionStamped of a gimbal."),
    Argument("fix_topic", "", "NavSatFix."),
    Argument(
        "mount_pitch", "", "Degrees that the camera is tilted down, in place of the parameter."
    ),
    Argument(
        "mavros",
        "off",
        "Take the pose and fix from MAVROS, for a fixed camera or a gimbal.",
        ["off", "fixed", "gimbal"],
    ),
    Argument("mavros_namespace", "/mavros", "Where MAVROS publishes."),
    Argument(
        "px4",
        "off",
        "Take the pose and fix from PX4's own topics, for a fixed camera or a gimbal.",
        ["off", "fixed", "gimbal"],
    ),
    Argument("px4_namespace", "", "What stands before PX4's /fmu/out, such as /uav_1."),
)


class Plan(NamedTuple):
    """The nodes to start, and how."""

    nodes: tuple[str, ...]
    parameter_files: list[str]
    overrides: dict[str, Any]
    remappings: dict[str, str]


def plan(given: Mapping[str, str]) -> Plan:
    """Turn `PIPELINE_ARGUMENTS` and `image_topic` into nodes."""
    files = parameter_files(given["params_file"])
    overrides: dict[str, Any] = {n: given[n] for n in _TEXTS if given[n]}
    if given["naming"]:
        overrides["naming"] = given["naming"] == "true"
    if given["mount_pitch"]:
        overrides["mount_pitch"] = _number("mount_pitch", given["mount_pitch"])

    camera, mavros = given["image_topic"], given["mavros_namespace"].rstrip("/")
    beside = camera[: -len("/compressed")] if camera.endswith("/compressed") else camera
    remappings = {
        topics.IMAGE: camera,
        "camera_info": "".join(beside.rpartition("/")[:2]) + "camera_info",
    }
    nodes: tuple[str, ...] = ONBOARD_NODES
    if given["mavros"] != "off":
        remappings.update({name: f"{mavros}/{topic}" for name, topic in _MAVROS.items()})
    if given["px4"] != "off":
        if given["mavros"] != "off":
            raise UserError("mavros and px4 would both give the pose; leave one of them off")
        nodes += ("px4_node",)
        remappings.update({name: px4.CONVERTED[name] for name in _px4_inputs(given)})
        remappings.update({t: _resolve(t, given["px4_namespace"]) for t in px4.TOPICS.values()})
    remappings.update({name: given[f"{name}_topic"] for name in INPUTS if given[f"{name}_topic"]})
    if given["mavros"] == "gimbal":
        nodes += ("mavros_gimbal_node",)
        remappings["gimbal_status"] = f"{mavros}/{_MAVROS_GIMBAL}"
    autopilot = "mavros" if given["px4"] == "off" else "px4"
    if given[autopilot] == "gimbal" or given["gimbal_topic"]:
        overrides["gimbal"] = True
    elif given[autopilot] == "fixed" and not (
        "mount_pitch" in overrides or _sets(files[1:], "mount_pitch")
    ):
        raise UserError(
            f"{autopilot}:=fixed needs mount_pitch:=DEGREES, which is 90 for straight down"
        )
    return Plan(nodes, files, overrides, remappings)


def _px4_inputs(given: Mapping[str, str]) -> list[str]:
    return {"off": [], "fixed": ["pose", "fix"], "gimbal": list(px4.TOPICS)}[given["px4"]]


def _number(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError as error:
        raise UserError(f"{name} is {text!r}; give a number") from error


def _sets(files: list[str], name: str) -> bool:
    def holds(tree: Any) -> bool:
        return isinstance(tree, dict) and (name in tree or any(map(holds, tree.values())))

    return any(holds(read_yaml(Path(file))) for file in files)


def parameter_files(own: str) -> list[str]:
    """Return the shipped parameter file and the user's own, which need hold only what differs."""
    files = [shipped_file("config/parameters.yaml")]
    if own:
        files.append(Path(own).expanduser())
        if not files[-1].is_file():
            raise UserError(f"{own}: no such parameter file; check params_file")
        read_yaml(files[-1])  # names the line and the column of a fault
    return [str(file) for file in files]


def driver_environment(current: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that load our DDS profiles, unless the user has set their own.

    Cyclone DDS then stays on loopback, which suits a process that talks only to ours.
    """
    added = {}
    if not any(current.get(name) for name in _PROFILE_VARIABLES):
        added[_PROFILE_VARIABLES[0]] = str(shipped_file("config/fastdds_flight.xml"))
    flight, peer = _cyclone_profile("flight"), _cyclone_profile("peer")
    loaded = filter(None, current.get(_CYCLONE, "").split(","))
    if all(part.startswith(_OUR_INTERFACES) or _is_one_of(part, flight, peer) for part in loaded):
        # That variable names loopback too, and Cyclone DDS refuses an interface named twice.
        added[_CYCLONE] = _BUFFER_ALONE if current.get("ROS_LOCALHOST_ONLY") == "1" else flight
    return added


def flight_environment(current: Mapping[str, str]) -> dict[str, str]:
    """Return `driver_environment`, and give our Cyclone DDS profile the interfaces that are up."""
    added, flight = driver_environment(current), _cyclone_profile("flight")
    if added.get(_CYCLONE) == flight and (found := network.interfaces(current)):
        peers = [_cyclone_profile("peer")] if current.get("UAV_PEER") else []
        added[_CYCLONE] = ",".join([flight, *peers, _cyclone_interfaces(found, bool(peers))])
    return added


def _cyclone_interfaces(found: list[network.Interface], to_peer: bool) -> str:
    # Cyclone DDS 0.10 calls a peer through the interface of highest priority, and loopback's is 2.
    # To prefer multicast, which carries no data here, leaves onboard traffic on loopback even so.
    first = ' priority="3" prefer_multicast="true"' * to_peer
    listed = "".join(
        f'<NetworkInterface address="{address}" presence_required="false" multicast="true"{first}/>'
        for _, address in found
    )
    # Of another host's addresses, it would as soon try one that is on no network of ours.
    routing = f"<DontRoute>{str(not to_peer).lower()}</DontRoute>"
    return (
        f"{_OUR_INTERFACES}<Interfaces>{listed}</Interfaces>{routing}"
        "</General></Domain></CycloneDDS>"
    )


def _cyclone_profile(name: str) -> str:
    return f"file://{shipped_file(f'config/cyclonedds_{name}.xml')}"


def _is_one_of(profile: str, *others: str) -> bool:
    """Compare files, as `colcon build --symlink-install` gives each two paths."""
    first, *rest = (Path(uri.replace("file://", "", 1)).resolve() for uri in (profile, *others))
    return first in rest


def node_environment(current: Mapping[str, str]) -> dict[str, str]:
    """Return `flight_environment`, with a smaller segment in a shipped Fast DDS profile.

    The segment is the writer's, and is all resident. Only a camera writes whole frames.
    """
    added = flight_environment(current)
    for name in _PROFILE_VARIABLES:
        profile = Path({**current, **added}.get(name, ""))
        if profile.resolve().parent == shipped_file("config/fastdds_flight.xml").resolve().parent:
            copy = user_folder("cache") / f"node_{profile.name}"
            with suppress(OSError):  # a full disk must not stop a node
                with replacing(copy) as scratch:
                    scratch.write_text(profile.read_text().replace(_SEGMENT, _NODE_SEGMENT))
                added[name] = str(copy)
    return added


def local_environment() -> dict[str, str]:
    """Return the variables that keep the demo's and the tests' ROS traffic on this machine.

    Fast DDS then uses shared memory alone, and Cyclone DDS loopback.
    """
    return {
        **dict.fromkeys(_PROFILE_VARIABLES, str(shipped_file("config/fastdds_local.xml"))),
        _CYCLONE: _cyclone_profile("local"),
        # Each of these would otherwise add network transports to the profile's.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "ROS_LOCALHOST_ONLY": "",
        "ROS_DISCOVERY_SERVER": "",
        "ROS_STATIC_PEERS": "",
    }


def loopback_environment(current: Mapping[str, str]) -> dict[str, str]:
    """Return the variables under which a process is reached from this machine alone.

    It is found by processes here that have the flight profile, or `local_environment` if that is
    `current`. Cyclone DDS listens on every interface whatever it is told, so the process must also
    call `network.bind_to_loopback`, as `runner.run` does.
    """
    shared_memory = current.get(_PROFILE_VARIABLES[0], "").endswith("fastdds_local.xml")
    profile = shipped_file(f"config/fastdds_{'local' if shared_memory else 'loopback'}.xml")
    return {**local_environment(), **dict.fromkeys(_PROFILE_VARIABLES, str(profile))}


def is_confined(current: Mapping[str, str]) -> bool:
    """Return whether these variables are `local_environment`'s or `loopback_environment`'s."""
    return current.get(_CYCLONE) == _cyclone_profile("local")


def record_command(
    given: Mapping[str, str], remappings: Mapping[str, str], distro: str
) -> list[str]:
    """Return the `ros2 bag record` call for a new bag in `bag_dir`."""
    # A drone without a clock battery boots into the same time again.
    name = f"flight_{datetime.now(timezone.utc):%Y%m%d_%H%M%S}_{uuid.uuid4().hex[:6]}"
    camera = {"compressed": [topics.CAMERA_COPY], "true": [remappings[topics.IMAGE]], "false": []}
    wanted = [*_RECORDED, *(remappings.get(n, n) for n in INPUTS), *camera[given["record_camera"]]]
    # rosbag2's cache is shared by all topics, and drops whatever comes while it is full. Without
    # it, each topic waits in a queue of its own, and a slow disk costs only frames.
    options = ["--max-bag-duration", str(_SPLIT_SECONDS), "--max-cache-size", "0"]
    options += ["--qos-profile-overrides-path", str(_recording_qos(given["namespace"]))]
    if distro == "humble":  # MCAP is an extra there, and SQLite's default loses all in a power cut
        options += ["--storage", "sqlite3", "--storage-preset-profile", "resilient"]
    output = str(Path(given["bag_dir"]).expanduser() / name)
    # Topics are positional because Humble has no `--topics`.
    names = (_resolve(topic, given["namespace"]) for topic in wanted)
    return ["ros2", "bag", "record", "--output", output, *options, *names]


def _recording_qos(namespace: str) -> Path:
    """Write rosbag2's QoS overrides, under which a queue of alerts never overflows."""
    qos = {"reliability": "reliable", "durability": "transient_local", "history": "keep_all"}
    overrides = {_resolve(topic, namespace): dict(qos) for topic in _KEPT}
    return _cached("recording", namespace, ".yaml", yaml.safe_dump(overrides))


def replay(given: Mapping[str, str], offered: Mapping[str, str]) -> tuple[Plan, list[str]]:
    """Return the nodes for a bag, and the command that plays only their inputs.

    `offered` has the type of each of the bag's topics.
    """
    bag = Path(given["bag"]).expanduser()
    if not _number("rate", given["rate"]) > 0:
        raise UserError(f"rate is {given['rate']}; give a number above 0")
    camera = inputs.camera_topic(offered, given["image_topic"], bag, "image_topic")
    wired = plan({**given, "image_topic": camera})
    asked = {name: given[f"{name}_topic"] for name in INPUTS}
    if given["mavros"] != "off":
        asked.update(
            {name: wired.remappings[name] for name in _MAVROS if wired.remappings[name] in offered}
        )
    if given["mavros"] == "gimbal" and not asked["gimbal"]:  # as our node had converted it
        converted = _resolve("gimbal", given["namespace"])
        asked["gimbal"] = converted if converted in offered else ""
    for name in _px4_inputs(given):  # as our node had converted it, or as PX4 sent it
        recorded = (
            _resolve(px4.CONVERTED[name], given["namespace"]),
            wired.remappings[px4.TOPICS[name]],
        )
        asked[name] = asked[name] or next((topic for topic in recorded if topic in offered), "")
    chosen = {topics.IMAGE: camera, **inputs.position_topics(offered, camera, asked)}
    command = [sys.executable, "-m", "uav_detector.cli.play", "--rate", given["rate"]]
    command += ["--loop"] * (given["loop"] == "true")
    # A flight's parameter file must not put its old alerts on the team's map again.
    overrides = {**wired.overrides, "use_sim_time": True, "cot_url": given["cot_url"]}
    nodes = Plan(ONBOARD_NODES, wired.parameter_files, overrides, chosen)
    return nodes, [*command, str(bag.resolve()), *chosen.values()]


def rviz_configuration(namespace: str) -> Path:
    """Write a copy of the shipped configuration in this drone's frames, and return it."""
    text = shipped_file("config/operator.rviz").read_text()
    own = text.replace(" Frame: map", f" Frame: {map_frame(namespace)}")
    return _cached("operator", namespace, ".rviz", own)


def foxglove_layout(namespace: str) -> Path:
    """Write a copy of the shipped layout with this drone's topics and frames, and return it."""
    text = shipped_file("config/foxglove.json").read_text()
    own = text.replace(f'"/{topics.NAMESPACE}/', '"' + _resolve("", namespace).rstrip("/") + "/")
    own = re.sub('("(?:followTf|frameId)": ")map', rf"\g<1>{map_frame(namespace)}", own)
    return _cached("foxglove", namespace, ".json", own)


def _cached(kind: str, namespace: str, suffix: str, text: str) -> Path:
    path = user_folder("cache") / f"{kind}_{namespace.strip('/').replace('/', '_')}{suffix}"
    with replacing(path) as scratch:
        scratch.write_text(text)
    return path


def _resolve(topic: str, namespace: str) -> str:
    if topic.startswith("/"):
        return topic
    return "/" + "/".join(filter(None, (namespace.strip("/"), topic)))
