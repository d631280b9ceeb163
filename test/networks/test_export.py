import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from support.running import MODELS, tensorrt_check

from uav_detector.core import boxes
from uav_detector.core.shipped import embedder_path, model_path
from uav_detector.detection.decoding import decode_boxes
from uav_detector.engines.choice import open_engine
from uav_detector.engines.embedder_file import read_embedder
from uav_detector.engines.graph import constants, with_half_trunk
from uav_detector.engines.model_file import read_model
from uav_detector.engines.settings import ModelSettings
from uav_detector.networks.architectures import ARCHITECTURES
from uav_detector.networks.convnext import ConvNext
from uav_detector.networks.export import CANDIDATES, export
from uav_detector.networks.mmpw import GlobalContext
from uav_detector.networks.network import Network
from uav_detector.networks.restore import restore

BUILD = """
import sys
from pathlib import Path
import tensorrt_rtx_bindings as trt
from uav_detector.engines.embedder_file import read_embedder
from uav_detector.engines.graph import with_input_shape
from uav_detector.engines.model_file import read_model
from uav_detector.engines.tensorrt_builder import Log
from uav_detector.engines.tensorrt_builder import build_plan
from uav_detector.engines.tensorrt_builder import new_builder

log = Log(trt)
builder, config = new_builder(trt, log)
config.num_compute_capabilities = 1
config.set_compute_capability(trt.ComputeCapability.SM86, 0)
path = Path(sys.argv[1])
read, shape = read_model, (1, 704, 1216, 3)
if "embedders" in path.parts:
    read, shape = read_embedder, (16, 64, 64, 3)
print(len(build_plan(trt, log, builder, config, with_input_shape(read(path).content, shape))))
"""


@pytest.fixture(
    scope="module",
    params=sorted(set(ARCHITECTURES) - {"mmpw-nano-local", "convnext", "convnext-atto"}),
)
def fresh(request, engine, view, tmp_path_factory):
    """A random network whose batch norms have seen a picture, and its exported file."""
    torch.manual_seed(0)
    strides = ARCHITECTURES[request.param].strides
    anchors = tuple((2.0 * stride + index, 2.0 * stride) for index, stride in enumerate(strides))
    network = Network(
        replace(engine.info, architecture=request.param, strides=strides, anchors=anchors)
    )
    for module in network.modules():
        module.momentum = 1.0
        if isinstance(module, GlobalContext):
            torch.nn.init.normal_(module.expand.weight, 0, 0.1)
    with torch.no_grad():
        _, maps = network.trunk(
            torch.from_numpy(view.image[None, 192:448, 384:768]).permute(0, 3, 1, 2).float()
        )
        some = torch.rand(1, 200, 4) * torch.tensor([300, 200, 80, 50])
        network.embedder(network.embedder.sample(maps, some, torch.tensor([384, 256]))[0])
    path = tmp_path_factory.mktemp("export") / "fresh.onnx"
    export(network.eval(), torch.eye(64), path)
    return network, path


@pytest.fixture
def path(fresh):
    return fresh[1]


@pytest.mark.parametrize(("width", "height"), [(416, 224), (96, 320), (32, 32)])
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
    assert inside.sum() > 70
    np.testing.assert_allclose(outputs.embeddings[inside], embeddings[inside], atol=2e-3)
    assert (outputs.logits[real:, 0] < -100).all()


def test_an_exported_model_is_restored_for_training(fresh, view):
    network, path = fresh
    images = torch.from_numpy(view.image[None, 200:328, 400:560]).permute(0, 3, 1, 2).float()
    restored = restore(read_model(path), [images])

    def outputs(one):
        heads, maps = one.trunk(images)
        features = one.embedder.sample(maps, 20 + 30 * torch.eye(4)[None], torch.tensor([160, 128]))
        return [*heads, one.embedder(features[0])]

    with torch.no_grad():
        torch.testing.assert_close(outputs(restored), outputs(network), atol=5e-3, rtol=5e-3)
        # Its batch norms hold the true statistics, so training starts from the same function.
        restored.trunk.train()
        torch.testing.assert_close(outputs(restored), outputs(network), atol=5e-3, rtol=5e-3)


def test_the_embedding_does_not_depend_on_the_rest_of_the_frame(fresh, view):
    if isinstance(fresh[0].trunk.body, ConvNext):
        pytest.skip("it sees past the margin; test_patches.py bounds by how much")
    image = np.ascontiguousarray(view.image[256:384, 384:768])
    alone = image.copy()
    alone[:, 208:] = 0  # from two margins beyond the box
    engine = open_engine(ModelSettings(str(fresh[1]), "onnxruntime"))
    given = np.tile(np.float32([40, 50, 40, 28]), (64, 1))
    a, b = (engine.run(picture, given).embeddings[-1] for picture in (image, alone))
    assert a @ b > 0.9999


def test_the_half_precision_graph_is_valid_and_weighs_positions_in_full(path):
    model = with_half_trunk(onnx.load(path))
    inferred = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    types = {value.name: value.type.tensor_type.elem_type for value in inferred.graph.value_info}
    by_operator = {(node.op_type, types.get(node.output[0])) for node in model.graph.node}
    assert ("Conv", onnx.TensorProto.FLOAT16) in by_operator
    for operator in ("Softmax", "Pow", "ReduceMean"):
        assert (operator, onnx.TensorProto.FLOAT16) not in by_operator


def test_weights_stored_in_fp16_halve_the_file_and_change_little(fresh, tmp_path):
    network, path = fresh
    export(network, torch.eye(64), tmp_path / "half.onnx", half=True)
    onnx.checker.check_model(tmp_path / "half.onnx")
    assert (tmp_path / "half.onnx").stat().st_size < 0.56 * path.stat().st_size
    full, half = (constants(graph_of(one).graph) for one in (path, tmp_path / "half.onnx"))
    assert full.keys() == half.keys()
    for name, array in full.items():
        assert half[name].dtype == array.dtype
        np.testing.assert_allclose(half[name], array, rtol=1e-3, atol=1e-7)


def graph_of(path):
    return onnx.load_model_from_string(read_model(path).content)


def test_the_graph_keeps_to_what_tensorrt_8_5_parses(path):
    check_limits(graph_of(path))


def check_limits(model):
    assert [(opset.domain, opset.version) for opset in model.opset_import] == [("", 17)]
    assert {node.op_type for node in model.graph.node if "image" in node.input} == {"Cast", "Shape"}
    types = {
        onnx.TensorProto.DataType.Name(o.type.tensor_type.elem_type) for o in model.graph.output
    }
    assert types == {"FLOAT", "INT32"}
    [top] = [node for node in model.graph.node if node.op_type == "TopK"]
    assert constants(model.graph)[top.input[1]].item() <= 3840


@pytest.fixture
def supported(real_data):
    return set((real_data.parent / "tensorrt-8.5-operators.txt").read_text().split())


def test_every_operator_is_in_tensorrt_8_5(path, supported):
    assert {node.op_type for node in onnx.load(path).graph.node} <= supported


def build_with_rtx(path):
    search = [str(tensorrt_check("rtx")), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(search)}
    command = [sys.executable, "-c", BUILD, path]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("model", MODELS)
def test_a_shipped_graph_keeps_to_what_tensorrt_8_5_parses(model, supported):
    graph = graph_of(model_path(model))
    check_limits(graph)
    assert {node.op_type for node in graph.graph.node} <= supported


@pytest.mark.parametrize("model", MODELS)
def test_a_shipped_graph_builds_under_tensorrt_rtx(model):
    result = build_with_rtx(model_path(model))
    assert result.returncode == 0, result.stderr


def test_the_crop_embedder_keeps_to_tensorrt_8_5_and_builds_under_rtx(supported):
    model = onnx.load_model_from_string(read_embedder(embedder_path("")).content)
    assert [opset.version for opset in model.opset_import] == [17]
    assert {node.op_type for node in model.graph.node if "image" in node.input} == {"Cast"}
    assert {node.op_type for node in model.graph.node} <= supported
    result = build_with_rtx(embedder_path(""))
    assert result.returncode == 0, result.stderr


def test_the_graph_builds_under_tensorrt_rtx(path):
    result = build_with_rtx(path)
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) > path.stat().st_size / 3


def test_the_real_parsers_complaint_reaches_the_user(tmp_path):
    model = onnx.load(model_path(""))
    next(node for node in model.graph.node if node.op_type == "Sqrt").op_type = "Det"
    onnx.save(model, tmp_path / "bad.onnx")
    last = build_with_rtx(tmp_path / "bad.onnx").stderr.splitlines()[-1]
    assert "EngineError: TensorRT could not parse the model" in last
    assert "Det" in last
