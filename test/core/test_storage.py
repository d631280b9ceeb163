import numpy as np
import pytest

from uav_detector.core.errors import UserError
from uav_detector.core.storage import read_archive, replacing, write_archive


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")

    def fail():
        with replacing(path) as scratch:
            scratch.write_text("new")
            raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        fail()
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]


def test_any_cut_or_changed_byte_is_refused_or_harmless(tmp_path):
    path = tmp_path / "file"
    write_archive(path, "gallery", 1, {"a": 1}, {"x": np.arange(4)})
    whole = path.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                header, arrays = read_archive(path, "gallery", 1)
            except UserError:
                continue
            assert header == {"a": 1, "format_version": 1}
            assert all(array.tolist() == [0, 1, 2, 3] for array in arrays.values())


@pytest.mark.parametrize(
    ("kind", "version", "array", "message"),
    [
        ("checkpoint", 1, [1], "is a checkpoint"),
        ("gallery", 2, [1], "upgrade"),
        ("gallery", 1, [{"pickled": True}], "damaged"),
    ],
)
def test_other_files_are_named_and_never_unpickled(tmp_path, kind, version, array, message):
    write_archive(tmp_path / "file", kind, version, {}, {"x": np.array(array)})
    with pytest.raises(UserError, match=message):
        read_archive(tmp_path / "file", "gallery", 1)
