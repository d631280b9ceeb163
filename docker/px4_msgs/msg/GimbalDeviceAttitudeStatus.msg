# The fields of PX4 1.16's message, in its order. DDS matches the two by name.
uint64 timestamp
uint8 target_system
uint8 target_component
uint16 device_flags
float32[4] q
float32 angular_velocity_x
float32 angular_velocity_y
float32 angular_velocity_z
uint32 failure_flags
float32 delta_yaw
float32 delta_yaw_velocity
uint8 gimbal_device_id
bool received_from_mavlink
