# Jetson Xavier NX: JetPack 5, ROS 2 Humble, TensorRT 8.5. Build it on the Jetson, from the
# repository's root. This image has never been built.
FROM dustynv/ros:humble-ros-base-l4t-r35.3.1
SHELL ["/bin/bash", "-c"]
ENV ROS_SETUP=/opt/ros/humble/install/setup.bash
ENV RMW_IMPLEMENTATION=rmw_cyclonedds_cpp

# No apt: the base image's ROS key has expired. pycuda compiles against the image's CUDA.
ENV PATH=/usr/local/cuda/bin:$PATH
RUN python3 -m pip install --no-cache-dir \
    "click>=8" "numpy<1.25" "onnx>=1.13,<1.17" pycuda==2022.2.2 "scipy>=1.6" \
    "defusedxml>=0.7" "pyproj>=3.5" "pytak>=7.6" "shapely>=2.0" "tifffile>=2023.7"

WORKDIR /opt/drone
COPY docker/drivers src/drivers
COPY docker/mavros_msgs src/mavros_msgs
COPY docker/px4_msgs src/px4_msgs
COPY . src/uav_detector
RUN . "$ROS_SETUP" && colcon build --cmake-args -DBUILD_TESTING=OFF

ENTRYPOINT ["/opt/drone/src/uav_detector/docker/entrypoint.sh"]
CMD ["ros2", "launch", "uav_detector", "flight.launch.py"]
