"""What our own programs, the command and the nodes, ask of the libraries that they load."""

from __future__ import annotations

import os

from uav_detector.core import limits


def configure_libraries() -> None:
    """Call this before NumPy and OpenCV are imported, which is when they read it."""
    # After each of the classifier's small products, OpenBLAS's threads would spin on the cores that
    # the engine needs and halve its speed.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # OpenCV checks a picture's header against this before it decodes anything.
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(limits.PIXELS))
