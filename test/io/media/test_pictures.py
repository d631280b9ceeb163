import json

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image
from support.running import call, records

from uav_detector import BadFrameError, UserError, open_source
from uav_detector.io.media.pictures import picture_size, read_picture, write_picture

_NOISE = cv2.GaussianBlur(np.random.default_rng(0).random((40, 48, 3)), None, 5)
BGR = cv2.normalize(_NOISE, None, 0, 255, cv2.NORM_MINMAX).round().astype(np.uint8)
RGB, GREY = BGR[..., ::-1], cv2.normalize(BGR[..., :1], None, 0, 255, cv2.NORM_MINMAX)


def assert_near(image, expected):
    assert np.abs(image.astype(int) - np.atleast_3d(expected)).mean() < 4


@pytest.mark.parametrize("kind", ["u1", ">u2", "i2", "u4", "f2", "f4", "f8"])
@pytest.mark.parametrize(
    ("samples", "options", "expected"),
    [
        (GREY, {"tile": (16, 16), "compression": "zstd"}, GREY),
        (GREY, {"compression": "lzw", "bigtiff": True}, GREY),
        (255 - GREY, {"photometric": "miniswhite"}, GREY),
        (RGB.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate"}, BGR),
        (np.dstack([RGB, GREY]), {"photometric": "rgb"}, BGR),
        (
            np.dstack([GREY, RGB, GREY]),
            {"photometric": "minisblack", "planarconfig": "contig"},
            GREY,
        ),
    ],
    ids=["tiles", "big", "inverted", "planes", "alpha", "bands"],
)
def test_tiff_in_any_layout(tmp_path, kind, samples, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", samples.astype(kind), **options)
    assert_near(read_picture(tmp_path / "a.tif"), expected)
    assert picture_size(tmp_path / "a.tif") == (48, 40)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("P", None), ("CMYK", None), ("1", "group4"), ("YCbCr", "jpeg"), ("YCbCr", None)],
)
def test_tiff_in_other_colours(tmp_path, mode, compression):
    picture = Image.fromarray(RGB).convert(mode)
    picture.save(tmp_path / "a.tif", compression=compression)
    assert_near(read_picture(tmp_path / "a.tif"), np.asarray(picture.convert("RGB"))[..., ::-1])


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_tiff_is_turned_as_a_jpeg_is(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB).save(tmp_path / "a.jpg", exif=exif, quality=98)
    tifffile.imwrite(tmp_path / "a.tif", RGB, extratags=[(274, "H", 1, orientation)])
    expected = read_picture(tmp_path / "a.jpg")
    assert_near(read_picture(tmp_path / "a.tif"), expected)
    assert picture_size(tmp_path / "a.tif") == expected.shape[1::-1]


def test_each_page_of_a_tiff_is_a_frame_and_a_thumbnail_is_none(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(GREY[::4, ::4], subfiletype=1)
        file.write(GREY)
        file.write(255 - GREY)
    first, second = open_source(tmp_path / "a.tif")
    assert (first.name, second.name) == ("a.tif#1", "a.tif#2")
    assert_near(second.load(), 255 - GREY)


def test_half_a_tiff_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", RGB, compression="lzw", rowsperstrip=8)
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:-200])
    with pytest.raises(BadFrameError, match="cut short"):
        read_picture(tmp_path / "a.tif")


def test_a_card_gives_each_picture_under_its_own_name(tmp_path, capsys, caplog):
    card = tmp_path / "card"
    names = ["b.jfif", "c.ppm", "d.tga", "e.jp2", "f.avif", "g.gif", "100/A.JPG", "101/A.JPG"]
    for name in names:
        (card / name).parent.mkdir(exist_ok=True)
        Image.fromarray(RGB).save(card / name)
    for name in ("notes.txt", "100/A.DNG", "._b.jpg"):
        (card / name).write_text("other")
    (card / "101/again").symlink_to(card)
    for frame in open_source(card):
        assert_near(frame.load(), BGR)
    caplog.set_level("INFO")
    for _ in range(2):  # the first run's drawings are not taken for pictures
        call("detect", card, "-o", card / "out", "--overwrite", "--json")
        assert json.loads(capsys.readouterr().out)["skipped"] == 0
        assert [line["frame"] for line in records(card / "out")] == names
    drawn = [read_picture(path) for path in (card / "out/annotated").rglob("*.*")]
    assert len(drawn) == len(names)
    assert "notes.txt, 100/A.DNG" in caplog.text


def test_imagery_that_is_not_searched_is_counted_and_fails_the_run(tmp_path, capsys, caplog):
    write_picture(tmp_path / "card/a.jpg", BGR)
    for name in ("b.MP4", "c.heic"):
        (tmp_path / "card" / name).write_text("other")
    with pytest.raises(UserError, match=r"b\.MP4 was not searched"):
        call("detect", tmp_path / "card", "-o", tmp_path / "out", "--json")
    figures = json.loads(capsys.readouterr().out)
    assert (figures["frames"], figures["skipped"]) == (1, 2)
    assert "c.heic" in caplog.text


def test_a_dead_pixel_or_degrees_celsius_change_no_detection(view, tmp_path):
    counts = 7000 + 4 * cv2.cvtColor(view.image[:360, :640], cv2.COLOR_BGR2GRAY).astype(np.uint16)
    cv2.imwrite(str(tmp_path / "a.png"), counts)
    tifffile.imwrite(tmp_path / "b.tif", (counts.astype(np.float32) - 7200) / 32)
    counts[300, 40], counts[10, 10] = 0, 65535
    cv2.imwrite(str(tmp_path / "c.png"), counts)
    call("detect", tmp_path, "-o", tmp_path / "out")
    clean, *others = (len(line["detections"]) for line in records(tmp_path / "out"))
    assert clean > 0
    assert others == [clean, clean]
