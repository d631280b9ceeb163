# The camera and the detector, from every boot on. See docs/deployment.md. This has never been run.
name: uav_detector

x-onboard: &onboard
  image: uav_detector
  pull_policy: never
  runtime: nvidia
  network_mode: host
  ipc: host  # Docker's own 64 MiB of shared memory cannot hold the frames
  init: true
  restart: unless-stopped
  stop_signal: SIGINT  # so that the bag is closed
  stop_grace_period: 20s
  environment: &environment
    RMW_IMPLEMENTATION: ${RMW_IMPLEMENTATION:-rmw_cyclonedds_cpp}
    ROS_DOMAIN_ID: ${ROS_DOMAIN_ID:-0}
    UAV_PEER: ${UAV_PEER:-}
  working_dir: /root/files
  logging:
    driver: local

services:
  camera:
    <<: *onboard
    command: ${CAMERA:?set CAMERA in docker/.env}
    device_cgroup_rules: ["c 81:* rmw"]  # Video4Linux
    environment:
      <<: *environment
      # Loaded any later, it finds no room for its thread-local storage, and NVIDIA's plugins fail.
      LD_PRELOAD: /lib/aarch64-linux-gnu/libGLdispatch.so.0
    volumes:
      - ${STORE:-/var/lib/uav_detector}/files:/root/files:ro  # the calibration
      - /dev:/dev
      - /tmp:/tmp  # the CSI camera daemon's socket, which may appear after the container starts

  detector:
    <<: *onboard
    build:
      context: ..
      dockerfile: docker/${JETSON:-xavier}.Dockerfile
    command: ros2 launch uav_detector flight.launch.py ${LAUNCH:-}
    volumes:
      - ${STORE:-/var/lib/uav_detector}/files:/root/files
      - ${STORE:-/var/lib/uav_detector}/bags:/root/uav_detector_bags
      - ${STORE:-/var/lib/uav_detector}/engines:/root/.cache/uav_detector
      - ${STORE:-/var/lib/uav_detector}/named:/root/.local/share/uav_detector  # and the key
      - ${STORE:-/var/lib/uav_detector}/journals:/root/.local/state/uav_detector  # the alerts
