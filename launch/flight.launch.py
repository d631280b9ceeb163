"""Start the three nodes on a camera topic, and record what they find."""

import os

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from uav_detector.ros import launching

ARGUMENTS = (
    ("image_topic", "/camera/image_raw", "The camera: Image or CompressedImage."),
    ("namespace", launching.NAMESPACE, "Where the nodes and their topics live."),
    ("params_file", "", "Parameters that differ from config/parameters.yaml."),
    ("model", "", "The model file, in place of the parameter."),
    ("gallery", "", "The gallery file, in place of the parameter."),
    ("engine", "", "auto, tensorrt or onnxruntime, in place of the parameter."),
    ("bag_dir", "~/uav_detector_bags", "Each launch makes a new bag in this folder."),
)
SWITCHES = (
    ("record", "true", "Record detections and the log."),
    ("record_camera", "false", "Record the camera as well; raw 1080p is 190 MB a second."),
)


def _processes(context: LaunchContext) -> "list[Action]":
    given = context.launch_configurations
    environment = launching.flight_environment(os.environ)
    overrides = {
        name: ParameterValue(given[name], value_type=str)
        for name in ("model", "gallery", "engine")
        if given[name]
    }
    actions: list[Action] = [
        Node(
            package="uav_detector",
            executable=name,
            namespace=given["namespace"],
            parameters=[*launching.parameter_files(given["params_file"]), overrides],
            remappings=[("image", given["image_topic"])],
            additional_env=environment,
            output="screen",
            # Two stages without the third would look like a sky with nothing in it.
            on_exit=Shutdown(reason=f"{name} stopped"),
        )
        for name in launching.NODES
    ]
    if given["record"] == "true":
        camera = given["image_topic"] if given["record_camera"] == "true" else None
        command = launching.record_command(given["bag_dir"], given["namespace"], camera)
        actions.append(ExecuteProcess(cmd=command, additional_env=environment, output="screen"))
    return actions


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments, then start the processes."""
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text, choices=choices)
        for group, choices in ((ARGUMENTS, None), (SWITCHES, ["true", "false"]))
        for name, default, text in group
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=_processes)])
