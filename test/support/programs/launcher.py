"""`ros2 launch FILE NAME:=VALUE ...`, a verb that the tests' Humble lacks."""

import sys

from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

if __name__ == "__main__":
    arguments = [tuple(argument.split(":=", 1)) for argument in sys.argv[2:]]
    source = PythonLaunchDescriptionSource(sys.argv[1])
    service = LaunchService(noninteractive=True)
    service.include_launch_description(
        LaunchDescription([IncludeLaunchDescription(source, launch_arguments=arguments)])
    )
    sys.exit(service.run())
