"""The nodes, which are wiring only."""

from uav_detector.core.process import configure_libraries

configure_libraries()
