#!/bin/bash
# Source the workspace, and give every process, a camera's driver too, the DDS profiles.
source /opt/drone/install/setup.bash || exit
config=/opt/drone/install/uav_detector/share/uav_detector/config
export CYCLONEDDS_URI=${CYCLONEDDS_URI:-file://$config/cyclonedds_flight.xml}
export FASTRTPS_DEFAULT_PROFILES_FILE=${FASTRTPS_DEFAULT_PROFILES_FILE:-$config/fastdds_flight.xml}
exec "$@"
