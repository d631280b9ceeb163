"""TensorRT-RTX builds the graphs that are made at load, with no GPU. It cannot run them."""

import os
import subprocess
import sys

from support.running import tensorrt_check
from support.yolo import write_yolo

BUILD = """
import sys
from pathlib import Path
import cv2
import tensorrt_rtx_bindings as trt
from uav_detector.engines.detector_file import read_detector
from uav_detector.engines.graph import with_input_shape
from uav_detector.engines.scaling import scaling_graph
from uav_detector.engines.tensorrt_builder import Log, build_plan, new_builder

for model in (
    scaling_graph((1920, 1080), (1216, 684), cv2.INTER_LINEAR),
    scaling_graph((3840, 2160), (1216, 684), cv2.INTER_AREA),
    with_input_shape(read_detector(Path(sys.argv[1])).content, (1, 96, 160, 3)),
):
    builder, config = new_builder(trt, log := Log(trt))
    config.num_compute_capabilities = 1
    config.set_compute_capability(trt.ComputeCapability.SM86, 0)
    print(len(build_plan(trt, log, builder, config, model)))
"""


def test_the_scalers_and_a_yolo_build(tmp_path):
    search = [str(tensorrt_check("rtx")), *filter(None, [os.environ.get("PYTHONPATH")])]
    model = write_yolo(tmp_path / "yolo.onnx", "nms", ("batch", 3, "height", "width"))
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(search)}
    sizes = subprocess.check_output([sys.executable, "-c", BUILD, model], env=environment).split()
    assert [int(size) > 1000 for size in sizes] == [True] * 3
