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
  environment: [UAV_PEER, ROS_DOMAIN_ID]
  logging:
    driver: local

services:
  camera:
    <<: *onboard
    command: ${CAMERA:?set CAMERA in docker/.env}
    device_cgroup_rules: ["c 81:* rmw"]  # Video4Linux
    volumes:
      - /dev:/dev
      - /tmp:/tmp  # the CSI camera daemon's socket, which may appear after the container starts

  detector:
    <<: *onboard
    build:
      context: ..
      dockerfile: docker/${JETSON:-xavier}.Dockerfile
    command: ros2 launch uav_detector flight.launch.py ${LAUNCH:-}
    working_dir: /root/files
    volumes:
      - ${STORE:-/var/lib/uav_detector}/files:/root/files
      - ${STORE:-/var/lib/uav_detector}/bags:/root/uav_detector_bags
      - ${STORE:-/var/lib/uav_detector}/engines:/root/.cache/uav_detector
      - ${STORE:-/var/lib/uav_detector}/named:/root/.local/share/uav_detector
      - ${STORE:-/var/lib/uav_detector}/journals:/root/.local/state/uav_detector
