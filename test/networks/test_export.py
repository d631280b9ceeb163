import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from support.running import tensorrt_check

from uav_detector.engines.choice import open_engine
from uav_detector.networks.export import CANDIDATES, export
from uav_detector.networks.network import Network
from uav_detector.perception import boxes
from uav_detector.perception.detector import decode_boxes
from uav_detector.perception.settings import ModelSettings
from uav_detector.shipped import model_path

BUILD = """
import sys
import tensorrt_rtx_bindings as trt
from uav_detector.engines.tensorrt_builder import Log, build_plan, new_builder

log = Log(trt)
builder, config = new_builder(trt, log)
config.num_compute_capabilities = 1
config.set_compute_capability(trt.ComputeCapability.SM86, 0)
print(len(build_plan(trt, log, builder, config, open(sys.argv[1], "rb").read(), (1216, 704))))
"""


@pytest.fixture(scope="module")
def fresh(engine, view, tmp_path_factory):
    """A random network whose batch norms have seen a picture, and its exported file."""
    torch.manual_seed(0)
    network = Network(engine.info)
    for module in network.modules():
        module.momentum = 1.0
    with torch.no_grad():
        _, maps = network.trunk(
            torch.from_numpy(view.image[None, :704]).permute(0, 3, 1, 2).float()
        )
        some = torch.rand(1, 200, 4) * torch.tensor([1200, 600, 80, 80])
        network.embedder(network.embedder.sample(maps, some, torch.tensor([1280, 704]))[0])
    path = tmp_path_factory.mktemp("export") / "fresh.onnx"
    export(network.eval(), torch.eye(64), path)
    return network, path


@pytest.fixture(params=["fresh", "shipped"])
def path(request, fresh):
    return fresh[1] if request.param == "fresh" else model_path("")


@pytest.mark.parametrize(("width", "height"), [(1216, 704), (320, 640), (32, 32)])
def test_the_graph_agrees_with_torch_at_any_size(fresh, view, width, height):
    network, path = fresh
    image = np.ascontiguousarray(view.image[:height, :width])
    given = np.random.default_rng(0).uniform(2, 30, (64, 4)).astype(np.float32)
    given[0] = 0, 0, width, height - 9
    outputs = open_engine(ModelSettings(str(path), "onnxruntime")).run(image, given)
    with torch.no_grad():
        heads, maps = network.trunk(torch.from_numpy(image[None]).permute(0, 3, 1, 2).float())
        found = boxes.clip(decode_boxes(outputs, network.info), (width, height - 9))
        xywh = torch.from_numpy(np.concatenate([found, given]))
        features = network.embedder.sample(maps, xywh[None], torch.tensor([width, height]))
        embeddings = network.embedder(features[0]).numpy()
    planes = [plane.numpy() for head in heads for plane in head[0].split(8)]
    objectness = np.sort(np.concatenate([plane[4].ravel() for plane in planes]))[::-1][:CANDIDATES]
    real = len(objectness)
    rows = np.array([planes[anchor][:, y, x] for anchor, x, y in outputs.cells[:real]])

    np.testing.assert_allclose(outputs.logits[:real, 0], objectness, atol=2e-3)
    np.testing.assert_allclose(np.hstack([outputs.offsets, outputs.logits])[:real], rows, atol=2e-3)
    inside = boxes.areas(xywh.numpy()) > 0  # the detector drops the rest
    assert inside.sum() > 100
    np.testing.assert_allclose(outputs.embeddings[inside], embeddings[inside], atol=2e-3)
    assert (outputs.logits[real:, 0] < -100).all()


def test_the_graph_keeps_to_what_tensorrt_8_5_parses(path):
    model = onnx.load(path)
    assert [(opset.domain, opset.version) for opset in model.opset_import] == [("", 17)]
    assert {node.op_type for node in model.graph.node if "image" in node.input} == {"Cast", "Shape"}
    types = {
        onnx.TensorProto.DataType.Name(o.type.tensor_type.elem_type) for o in model.graph.output
    }
    assert types == {"FLOAT", "INT32"}
    constants = {n.output[0]: n.attribute[0].t for n in model.graph.node if n.op_type == "Constant"}
    [top] = [node for node in model.graph.node if node.op_type == "TopK"]
    assert onnx.numpy_helper.to_array(constants[top.input[1]]).item() <= 3840


def test_every_operator_is_in_tensorrt_8_5(path, real_data):
    supported = set((real_data.parent / "tensorrt-8.5-operators.txt").read_text().split())
    assert {node.op_type for node in onnx.load(path).graph.node} <= supported


def build_with_rtx(path):
    search = [str(tensorrt_check("rtx")), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(search)}
    command = [sys.executable, "-c", BUILD, path]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_the_graph_builds_under_tensorrt_rtx(path):
    result = build_with_rtx(path)
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) > path.stat().st_size / 2


def test_the_real_parsers_complaint_reaches_the_user(tmp_path):
    model = onnx.load(model_path(""))
    next(node for node in model.graph.node if node.op_type == "Sqrt").op_type = "Det"
    onnx.save(model, tmp_path / "bad.onnx")
    last = build_with_rtx(tmp_path / "bad.onnx").stderr.splitlines()[-1]
    assert "EngineError: TensorRT could not parse the model" in last
    assert "Det" in last
