"""Rewritten graphs give what the stored ones give."""

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uav_detector.core import frames
from uav_detector.core.shipped import embedder_path, model_path
from uav_detector.engines.embedder_file import read_embedder
from uav_detector.engines.model_file import read_model
from uav_detector.engines.onnx_engine import open_session
from uav_detector.engines.pointwise import with_convolved_rows, with_planar_perceptrons
from uav_detector.engines.reference import reference_crops
from uav_detector.engines.scaling import scaling_graph
from uav_detector.engines.upsampling import with_late_upsampling


def count(model, *operators):
    return sum(node.op_type in operators for node in model.graph.node)


@pytest.mark.parametrize("name", ["convnext-slim", "adcsp-nano"])
def test_a_detector_without_matrix_products_and_with_late_upsampling(name, view):
    model = onnx.load_model_from_string(read_model(model_path(name)).content)
    inputs = {"image": view.image[None, :256, :320].copy(), "boxes": np.full((64, 4), 200, "f4")}
    before, enlargements = open_session(model).run(None, inputs), count(model, "Resize")
    for rewrite in (with_late_upsampling, with_planar_perceptrons, with_convolved_rows):
        rewrite(model.graph)
    onnx.checker.check_model(model)
    assert (count(model, "MatMul", "Gemm"), count(model, "Resize")) == (0, 2 * enlargements)
    after = open_session(model).run(None, inputs)
    rows, twins = np.nonzero((before[0][:50, None] == after[0]).all(axis=2))
    assert len(rows) == 50
    for old, new in zip(before, after):
        np.testing.assert_allclose(new[twins], old[rows], atol=1e-3)


@given(st.tuples(st.integers(1, 90), st.integers(1, 90)), st.floats(0.1, 2))
def test_the_scaling_graph_is_opencvs_resize(size, scale):
    image = np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8)
    wanted, _ = frames.rescale(image, scale)
    graph = scaling_graph(size, frames.size_of(wanted), frames.interpolation(scale))
    [[found]] = open_session(graph).run(None, {"image": image[None]})
    assert abs(found.astype(int) - wanted).max() <= 1


def test_the_crop_embedder_without_matrix_products():
    model = onnx.load_model_from_string(read_embedder(embedder_path("")).content)
    inputs = {"image": reference_crops()}
    before = open_session(model).run(None, inputs)
    with_planar_perceptrons(model.graph)
    with_convolved_rows(model.graph)
    assert count(model, "MatMul", "Gemm") == 0
    for old, new in zip(before, open_session(model).run(None, inputs)):
        np.testing.assert_allclose(new, old, atol=1e-3)
