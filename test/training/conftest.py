import os

import pytest
from support.running import ROOT


@pytest.fixture(scope="module")
def atto():
    folder = ROOT / ".venv/convnext_atto"
    if not folder.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("`make test` downloads the weights")
    return folder
