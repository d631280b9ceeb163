import json
from dataclasses import asdict
from pathlib import Path

import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uav_detector.core.errors import UserError
from uav_detector.core.shipped import model_path
from uav_detector.engines.model_file import parse_info, read_model, write_model

SHIPPED = read_model(model_path(""))
json_values = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=8,
)


def test_metadata_survives_a_round_trip(tmp_path):
    write_model(tmp_path / "m.onnx", onnx.load_model_from_string(SHIPPED.content), SHIPPED.info)
    assert read_model(tmp_path / "m.onnx").info == SHIPPED.info
    assert SHIPPED.info.classes == ("cycle", "person", "vehicle")


@pytest.mark.parametrize("content", [b"", b"hello", SHIPPED.content[:100_000]], ids=len)
def test_a_damaged_file_is_named(tmp_path, content):
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(UserError, match=r"m\.onnx is damaged"):
        read_model(tmp_path / "m.onnx")


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    model = onnx.load_model_from_string(SHIPPED.content)
    onnx.helper.set_model_props(model, {"uav_detector": json.dumps({"format_version": 99})})
    onnx.save(model, str(tmp_path / "m.onnx"))
    with pytest.raises(UserError, match=r"format 99 .* upgrade"):
        read_model(tmp_path / "m.onnx")


@pytest.mark.parametrize(
    "damage", [{"ranges": {"a": [2, 1]}}, {"ranges": [1]}, {"reference": [[[1]]] * 4}], ids=str
)
def test_damaged_measurements_are_refused(tmp_path, damage):
    model = onnx.load_model_from_string(SHIPPED.content)
    metadata = {**json.loads(model.metadata_props[0].value), **damage}
    onnx.helper.set_model_props(model, {"uav_detector": json.dumps(metadata)})
    onnx.save(model, str(tmp_path / "m.onnx"))
    with pytest.raises(UserError, match="damaged model metadata"):
        read_model(tmp_path / "m.onnx")


@given(st.sampled_from(sorted(asdict(SHIPPED.info))), json_values)
def test_any_metadata_is_usable_or_refused(key, value):
    try:
        info = parse_info({**asdict(SHIPPED.info), key: value}, Path("m.onnx"))
    except UserError:
        return
    assert len(info.anchors) == len(info.strides)
    assert min(info.mmpw_c, info.long_side, *info.strides) > 0
