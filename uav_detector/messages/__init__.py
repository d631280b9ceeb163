"""Arrays to and from ROS messages, for rclpy and rosbags alike."""
