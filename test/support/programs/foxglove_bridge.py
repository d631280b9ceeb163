"""A stand-in for foxglove_bridge, which prints what its parameters would have it serve."""

import rclpy


def main():
    rclpy.init()
    node = rclpy.create_node("bridge", automatically_declare_parameters_from_overrides=True)
    address, port, able = (
        p.value for p in node.get_parameters(["address", "port", "capabilities"])
    )
    print(f"serving {address}:{port} with {able}", flush=True)
