"""Tiny-object detection with known and unknown sub-classes, for drones."""
