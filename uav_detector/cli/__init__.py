"""The uav-detector command."""

from uav_detector.core.process import configure_libraries

configure_libraries()
