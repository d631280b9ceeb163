import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.running import figures, succeeds

from uav_detector.core.errors import UserError
from uav_detector.io.datasets.coco import read_coco
from uav_detector.io.media.pictures import write_picture

DOCUMENT = {
    "images": [{"id": 9, "file_name": "a.jpg"}, {"id": 4, "file_name": "b.jpg"}],
    "categories": [
        {"id": 7, "name": "van", "supercategory": "vehicle"},
        {"id": 1, "name": "kayak", "supercategory": "none"},
    ],
    "annotations": [
        {"image_id": 9, "category_id": 1, "bbox": [1, 2, 3, 4]},
        {"image_id": 9, "category_id": 7, "bbox": [5, 6, 7, 8], "iscrowd": 0},
        {"image_id": 9, "category_id": 7, "bbox": [0, 0, 9, 9], "iscrowd": 1},
        {"image_id": 9, "category_id": 7, "bbox": [1, 1, 5, 0]},
    ],
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_ids_with_gaps_crowds_and_both_levels(tmp_path, encoding):
    (tmp_path / "a.json").write_text(json.dumps(DOCUMENT), encoding)
    busy, empty = read_coco(tmp_path / "a.json")
    assert busy.labels.tolist() == ["kayak", "vehicle/van"]
    assert busy.boxes.tolist() == [[1, 2, 3, 4], [5, 6, 7, 8]]
    assert busy.ignored.tolist() == [[0, 0, 9, 9]]
    assert empty.boxes.shape == (0, 4)
    with pytest.raises(UserError, match=r"a\.jpg is missing"):
        busy.load()


def test_the_layout_of_ai_tod_and_converted_ignored_regions(tmp_path):
    document = {
        **DOCUMENT,
        "categories": [{"id": 7, "name": "ignored regions"}, {"id": 1, "name": "ship"}],
    }
    (tmp_path / "annotations").mkdir()
    (tmp_path / "annotations/aitod_train_v1.json").write_text(json.dumps(document))
    write_picture(tmp_path / "train/images/a.jpg", np.zeros((8, 9, 3), np.uint8))
    busy, _ = read_coco(tmp_path / "annotations/aitod_train_v1.json")
    assert (busy.labels.tolist(), len(busy.ignored)) == (["ship"], 2)
    assert busy.load().shape == (8, 9, 3)


KNOWN = ["vehicle/car", "person/pedestrian"]
CAR = {"image_id": 1, "category_id": 1, "bbox": [10, 4, 20, 8]}


def labelled(folder, categories=({"name": "car"},), objects=(CAR,), **image):
    """Return a picture of 60x40 with these labels. Categories count from 1."""
    write_picture(folder / "images/a b.jpg", np.zeros((40, 60, 3), np.uint8))
    document = {
        "images": [{"id": 1, "file_name": "a b.jpg", "width": 60, "height": 40, **image}],
        "categories": [{"id": n, **row} for n, row in enumerate(categories, 1)],
        "annotations": objects,
    }
    (folder / "a.json").write_text(json.dumps(document))
    [frame] = read_coco(folder / "a.json")
    return frame


@pytest.mark.parametrize(
    "change",
    [
        {"categories": [{"name": "car", "supercategory": "survey"}, {"id": 0, "name": "survey"}]},
        {"categories": [{"name": "car", "supercategory": "car"}, {"id": 0, "name": "car"}]},
        {"categories": [{"name": name, "supercategory": name} for name in ("car", "van")]},
        {"categories": [{"name": "Car"}]},
        {"categories": [{"name": "CAR", "supercategory": "Vehicle"}]},
        {"objects": [{**CAR, "bbox": [16, -2, 8, 20], "attributes": {"rotation": 270.0}}]},
        {"objects": [{**CAR, "bbox": [], "segmentation": [[10, 4, 30, 4, 12, 12]]}]},
        {"objects": [{**CAR, "bbox": [25, 10, 50, 20]}], "width": 150, "height": 100},
        {"width": None, "height": 0},
        {"file_name": "..\\..\\label-studio\\media\\upload\\3\\a b.jpg"},
        {"file_name": "images\\3/A B.JPG"},
        {"file_name": "/data/local-files/?d=a%20b.jpg"},
    ],
    ids=str,
)
def test_each_tools_export_gives_the_clean_labels(tmp_path, change):
    frame = labelled(tmp_path, **change)
    assert frame.under_classes(KNOWN).labels.tolist() == ["vehicle/car"]
    np.testing.assert_allclose(frame.boxes, [CAR["bbox"]], atol=1e-4)
    assert frame.load().shape == (40, 60, 3)


def test_a_turned_box_counts_as_the_upright_one_round_it(tmp_path):
    diamond = {**CAR, "bbox": [10, 10, 10, 10], "attributes": {"rotation": 45}}
    boxes = labelled(tmp_path, objects=[diamond]).boxes
    np.testing.assert_allclose(boxes, [[7.929, 7.929, 14.142, 14.142]], atol=1e-3)


def test_two_spellings_are_one_sub_class(tmp_path):
    frame = labelled(tmp_path, [{"name": "Car"}, {"name": "car"}], [CAR, {**CAR, "category_id": 2}])
    assert frame.labels.tolist() == ["car", "car"]


def test_a_picture_of_another_shape_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"a b\.jpg is 60x40, but was labelled at 40x60"):
        labelled(tmp_path, width=40, height=60)


def test_two_pictures_of_one_name_are_never_taken_for_each_other(tmp_path):
    images = [{"id": 9, "file_name": "monday/a.jpg"}, {"id": 4, "file_name": "tuesday/a.jpg"}]
    (tmp_path / "a.json").write_text(json.dumps({**DOCUMENT, "images": images}))
    write_picture(tmp_path / "a.jpg", np.zeros((8, 9, 3), np.uint8))
    with pytest.raises(UserError, match=r"monday/a\.jpg is missing"):
        read_coco(tmp_path / "a.json")[0].load()


def test_a_bad_annotation_is_pointed_at(tmp_path):
    rows = [*DOCUMENT["annotations"], {"image_id": 9, "category_id": 3, "bbox": [1, 2, 3, 4]}]
    (tmp_path / "a.json").write_text(json.dumps({**DOCUMENT, "annotations": rows}))
    with pytest.raises(UserError, match=r"a\.json.*annotation number 5.*'3'"):
        read_coco(tmp_path / "a.json")


@given(
    st.sampled_from(["image_id", "category_id", "bbox"]),
    st.none() | st.text(max_size=2) | st.integers() | st.lists(st.floats(width=32), max_size=5),
)
def test_any_annotation_is_usable_or_refused(tmp_path_factory, key, value):
    path = tmp_path_factory.getbasetemp() / "fuzzed.json"
    path.write_text(
        json.dumps({**DOCUMENT, "annotations": [{**DOCUMENT["annotations"][0], key: value}]})
    )
    try:
        frames = read_coco(path)
    except UserError:
        return
    assert all((frame.boxes[:, 2:] > 0).all() for frame in frames)


def test_one_level_labels_are_enrolled_under_the_heads_class_and_scored(dataset, views, tmp_path):
    names = ["red-car", "white-van"]
    document = {
        "images": [
            {"id": i, "file_name": str(p)}
            for i, p in enumerate(sorted((dataset / "images").iterdir()))
        ],
        "categories": [{"id": name, "name": name} for name in names],
        "annotations": [
            {"image_id": index, "category_id": name, "bbox": box.tolist()}
            for index, view in enumerate(views)
            for name in names
            for box in view.boxes[(view.labels == f"vehicle/{name}") & (view.visible == 1)]
        ],
    }
    (tmp_path / "a.json").write_text(json.dumps(document))
    succeeds("gallery", "build", tmp_path / "a.json", "-o", tmp_path / "g")
    scores = figures("evaluate", tmp_path / "a.json", "--gallery", tmp_path / "g")["open_set"]
    called = scores["by_subclass_at_20_px_and_more"]
    assert list(called) == ["vehicle/red-car", "vehicle/white-van"]
    assert all(figure["named_right"] > 0.8 for figure in called.values())
