# A desktop's CPU: the drone's ROS 2 Humble and rviz2, for the operator and for replays. Build it
# from the repository's root. This image has never been built.
FROM ros:humble-ros-base
SHELL ["/bin/bash", "-c"]
ENV ROS_SETUP=/opt/ros/humble/setup.bash
ENV RMW_IMPLEMENTATION=rmw_cyclonedds_cpp
# So that `ros2 topic` and its like reach the drone too.
ENV CYCLONEDDS_URI=file:///opt/drone/install/uav_detector/share/uav_detector/config/cyclonedds_peer.xml

# ROS's archive keeps only each package's latest version, so none can be pinned.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends \
    python3-click python3-opencv python3-pip python3-scipy \
    ros-humble-foxglove-bridge ros-humble-rmw-cyclonedds-cpp ros-humble-rviz2 ros-humble-vision-msgs \
    && rm -rf /var/lib/apt/lists/*
# Ubuntu's SciPy 1.8 needs a NumPy below 1.25.
RUN python3 -m pip install --no-cache-dir \
    "mcap>=1.3" "numpy<1.25" "onnx>=1.13" "onnxruntime>=1.16" "rosbags>=0.11.9,<0.12" "zstandard>=0.19" \
    "defusedxml>=0.7" "pyproj>=3.5" "pytak>=7.6" "shapely>=2.0" "tifffile>=2023.7"

WORKDIR /opt/drone
COPY docker/drivers src/drivers
COPY . src/uav_detector
RUN . "$ROS_SETUP" && colcon build --cmake-args -DBUILD_TESTING=OFF

ENTRYPOINT ["/opt/drone/src/uav_detector/docker/entrypoint.sh"]
CMD ["ros2", "launch", "uav_detector", "operator.launch.py"]
