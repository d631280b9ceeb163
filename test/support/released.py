"""The files that each release wrote; see tools/make_released.py."""

import shutil

from support.running import ROOT


def unpack(version, folder):
    shutil.unpack_archive(ROOT / "test/released" / version / "files.tar.xz", folder)
    return folder
