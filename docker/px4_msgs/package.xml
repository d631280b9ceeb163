<?xml version="1.0"?>
<package format="3">
  <name>px4_msgs</name>
  <version>0.0.0</version>
  <description>The three PX4 types that px4_node reads, for the Jetson images.</description>
  <maintainer email="maintainers@uav-detector.example">uav_detector maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
