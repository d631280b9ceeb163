"""From a frame to objects: fitting, tiling, decoding, NMS and the camera's motion."""
