"""Tiny-object detection with known and unknown sub-classes, for drones."""

import os

from uav_detector.core import limits

# After each of the classifier's small products, OpenBLAS's threads would spin on the cores that
# the engine needs and halve its speed. It reads this when NumPy is first imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# OpenCV checks a picture's header against this before it decodes anything.
os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(limits.PIXELS))
