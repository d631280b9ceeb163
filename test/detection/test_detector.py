import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.builders import detections

from uav_detector.core import boxes, frames
from uav_detector.core.errors import EngineError, UserError
from uav_detector.core.shipped import shipped_file
from uav_detector.detection import tiling
from uav_detector.detection.detector import Detector
from uav_detector.detection.nms import suppress
from uav_detector.detection.settings import DetectorSettings, NmsSettings
from uav_detector.io.media.pictures import read_picture


@given(st.tuples(st.integers(1, 9000), st.integers(1, 9000)), st.integers(32, 2000))
def test_the_input_holds_the_scaled_frame_with_less_than_a_grid_step_to_spare(size, long_side):
    scaled = frames.scaled_size(size, frames.fit_scale(size, long_side))
    for side, needed in zip(frames.input_size_for(size, long_side), scaled):
        assert side % 32 == 0
        assert 0 <= side - needed < 32


@pytest.mark.parametrize(
    ("width", "scale"),
    [(1280, 1), (1280, 3), (1279, 0.75), (701, 1)],
    ids=["720p", "4K", "odd", "portrait"],
)
def test_boxes_land_on_the_objects_in_the_cameras_pixels(engine, view, width, scale):
    image, factors = frames.rescale(view.image[:, -width:], scale)
    moved = view.boxes - (1280 - width, 0, 0, 0)
    truth = moved[(moved[:, 0] > 0) & (view.visible == 1) & (boxes.sizes(moved) > 25)] * factors
    found = Detector(engine, DetectorSettings())(image)
    assert found.frame.size_wh == frames.size_of(image)
    assert len(truth) >= 3
    assert np.median(boxes.iou(truth[:, None], found.boxes[None]).max(axis=1)) > 0.75


def test_tiles_find_in_a_large_frame_what_one_pass_finds_in_its_parts(engine, views):
    parts = [view.image[:704, :1216] for view in views[:4]]
    mosaic = np.vstack([np.hstack(parts[:2]), np.hstack(parts[2:])])[:1280, :2304]
    truth = np.vstack(
        [
            view.boxes[(view.boxes[:, :2] + view.boxes[:, 2:] < limit).all(1) & (view.visible == 1)]
            + (x, y, 0, 0)
            for view, (x, y) in zip(views, [(0, 0), (1216, 0), (0, 704), (1216, 704)])
            for limit in [np.minimum((1216, 704), (2304 - x, 1280 - y))]
        ]
    )
    found = suppress(Detector(engine, DetectorSettings(tiles=2))(mosaic), NmsSettings())
    hits = (boxes.iou(truth[:, None], found.boxes[None]) > 0.5).sum(axis=1)
    assert found.frame.scale == 1
    assert len(truth) > 30
    assert (hits == 1).mean() > 0.9


@given(
    st.tuples(st.integers(1, 5000), st.integers(1, 5000)),
    st.tuples(st.integers(4, 40), st.integers(4, 40)),
)
def test_tiles_cover_the_frame_from_the_grid(size, cells):
    windows = tiling.windows(size, (32 * cells[0], 32 * cells[1]))
    covered = np.zeros(size[::-1], bool)
    for x, y, w, h in windows:
        covered[y : y + h, x : x + w] = True
    assert covered.all()
    assert not (windows[:, :2] % 32).any()
    assert (windows[:, 2:] > 0).all()


@given(st.floats(380, 700), st.floats(250, 520), st.floats(8, 260), st.floats(8, 120))
def test_an_object_at_a_seam_comes_out_whole(x, y, w, h):
    windows, box = tiling.windows((1152, 768), (640, 448)), np.array([x, y, w, h])
    low = np.maximum(windows[:, :2], box[:2])
    size = np.minimum(windows[:, :2] + windows[:, 2:], box[:2] + box[2:]) - low
    tile = np.flatnonzero((size > 0).all(axis=1))
    whole, kept = tiling.merge(np.hstack([low, size])[tile], np.zeros(len(tile)), tile, windows)
    assert kept.any()
    np.testing.assert_allclose(whole[kept], np.broadcast_to(box, whole[kept].shape), atol=1e-6)


@pytest.mark.parametrize("shape", [(2, 2), (1, 3000), (720, 1280)])
def test_a_blank_frame_has_no_candidates(engine, shape):
    detector = Detector(engine, DetectorSettings())
    results = [detector(np.full((*shape, 3), 114, np.uint8)) for _ in range(2)]
    assert [(len(found), found.frame.sequence) for found in results] == [(0, 0), (0, 1)]


class Altered:
    def __init__(self, engine, field, value):
        self.info, self.name, self.prepare = engine.info, engine.name, engine.prepare
        self.on_gpu, self.resize = False, engine.resize
        self.run = lambda *inputs: self._alter(engine.run(*inputs), field, value)

    def _alter(self, outputs, field, value):
        getattr(outputs, field)[:] = value
        return outputs


def test_a_nan_embedding_is_a_fault(engine, view):
    with pytest.raises(EngineError, match="NaN"):
        Detector(Altered(engine, "embeddings", np.nan), DetectorSettings())(view.image)


def test_a_full_top_k_is_reported(engine, view, caplog):
    Detector(engine, DetectorSettings())(view.image)
    assert "candidate slots" not in caplog.text
    crowd = frames.repeated(read_picture(shipped_file("models/reference.png")), (3600, 2400))
    Detector(engine, DetectorSettings(0.01, long_side=2432))(crowd)
    assert "filled all 3000 candidate slots" in caplog.text


def test_arrays_must_be_parallel():
    with pytest.raises(ValueError, match="not parallel"):
        detections([[0, 0, 1, 1]], scores=[0.5, 0.4])


@pytest.mark.parametrize(
    "values",
    [{"nms": "giou"}, {"iou_threshold": 2}, {"iou_threshold": "0.5"}, {"mmpw_weight": np.nan}],
)
def test_a_bad_setting_is_named(values):
    with pytest.raises(UserError, match=next(iter(values))):
        NmsSettings(**values)
