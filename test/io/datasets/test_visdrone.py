from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uav_detector.core.errors import UserError
from uav_detector.io.datasets.visdrone import parse_annotation, read_visdrone

CLEAN = "1,2,3,4,1,1,0,0\n5,6,7,8,1,10,0,0\n0,0,9,9,0,0,0,0\n2,2,2,2,0,11,0,0\n"


def read(root, text, suffix=".jpg"):
    for folder in ("images", "annotations"):
        (root / folder).mkdir()
    cv2.imwrite(str(root / "images" / f"0000007_é a{suffix}"), np.zeros((20, 20, 3), np.uint8))
    (root / "images" / "._shadow.jpg").write_text("resource fork")
    if text is not None:
        (root / "annotations" / "0000007_é a.txt").write_bytes(text.encode())
    return read_visdrone(root)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", ", "),
        CLEAN + "5,5,3,0,1,4,0,0",
    ],
)
def test_files_as_users_save_them(tmp_path, text):
    [frame] = read(tmp_path, text, ".JPG")
    assert frame.clip == "0000007"
    assert frame.labels.tolist() == ["person/pedestrian", "cycle/motor"]
    assert frame.boxes.tolist() == [[1, 2, 3, 4], [5, 6, 7, 8]]
    assert frame.ignored.tolist() == [[0, 0, 9, 9], [2, 2, 2, 2]]


@pytest.mark.parametrize(
    "line",
    ["1,2,3", "0 0.5 0.5 0.1 0.1", "1,2,3,4,1,12,0,0", "1,2,-3,4,1,1,0,0", "nan,2,3,4,1,1,0,0"],
)
def test_a_bad_line_is_named(tmp_path, line):
    with pytest.raises(UserError, match=r"a\.txt, line 5"):
        read(tmp_path, CLEAN + line)


def test_a_missing_label_file_is_not_taken_for_background(tmp_path):
    with pytest.raises(UserError, match=r"a\.txt is missing"):
        read(tmp_path, None)


@given(st.lists(st.tuples(*[st.integers(0, 4000)] * 4, st.integers(0, 1), st.integers(0, 11))))
def test_written_rows_read_back(rows):
    text = "\n".join(",".join(map(str, (*row, 0, 0))) for row in rows)
    assert parse_annotation(text, Path("a")).tolist() == [list(row) for row in rows]


@given(st.text("0123456789,.-e \nnaif"))
def test_any_text_gives_finite_rows_or_a_clear_error(text):
    try:
        rows = parse_annotation(text, Path("a"))
    except UserError:
        return
    assert np.isfinite(rows).all()
