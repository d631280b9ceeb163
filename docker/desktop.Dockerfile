# A desktop's CPU: ROS 2 Jazzy and rviz2, for the operator and for replays. Build it from the
# repository's root. This image has never been built.
FROM ros:jazzy-ros-base
SHELL ["/bin/bash", "-c"]
ENV ROS_SETUP=/opt/ros/jazzy/setup.bash

# ROS's archive keeps only each package's latest version, so none can be pinned.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends \
    python3-click python3-opencv python3-pip python3-scipy \
    ros-jazzy-rmw-cyclonedds-cpp ros-jazzy-rviz2 ros-jazzy-vision-msgs \
    && rm -rf /var/lib/apt/lists/*
RUN python3 -m pip install --no-cache-dir --break-system-packages \
    "numpy<2" "onnx>=1.13" "onnxruntime>=1.16"

WORKDIR /opt/drone
COPY docker/drivers src/drivers
COPY . src/uav_detector
RUN . "$ROS_SETUP" && colcon build --cmake-args -DBUILD_TESTING=OFF

ENTRYPOINT ["/opt/drone/src/uav_detector/docker/entrypoint.sh"]
CMD ["ros2", "launch", "uav_detector", "operator.launch.py"]
