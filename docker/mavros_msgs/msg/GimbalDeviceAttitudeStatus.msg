# The fields of MAVROS 2.12's message, in its order. DDS matches the two by name and layout.
std_msgs/Header header
uint8 target_system
uint8 target_component
uint16 flags
geometry_msgs/Quaternion q
float32 angular_velocity_x
float32 angular_velocity_y
float32 angular_velocity_z
uint32 failure_flags
