"""The commands of docs/tutorial.md, as they stand there, on short flights."""

import re
import shlex
import shutil
import subprocess

import yaml
from fine_tuning import correct
from support.running import COMMAND, ROOT

from uav_detector.engines.model_file import read_model
from uav_detector.recognition.gallery import Gallery

# The last of two equal options wins.
SHORTER = {
    "simulate": ["--duration", "12", "--rate", "1"],
    "train": ["--steps", "4", "--pairs", "2", "--crop", "96", "--simulated-share", "0"],
}


def test_the_tutorial(dataset, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=":")
    shutil.copytree(dataset, tmp_path / "visdrone/train")
    for line in re.findall("^uav-detector (.*)", (ROOT / "docs/tutorial.md").read_text(), re.M):
        words = shlex.split(line)
        command = [*COMMAND, *words, *SHORTER.get(words[0], [])]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert result.returncode == 0, (line, result.stderr)
        if words[0] == "extract":
            correct(tmp_path / "frames/annotations/instances_train.json", tmp_path / "monday")
            correct(tmp_path / "frames/annotations/instances_val.json", tmp_path / "tuesday")

    info, gallery = read_model(tmp_path / "mine.onnx").info, Gallery.load(tmp_path / "mine.gallery")
    assert info.classes[-1] == "aircraft"
    assert set(gallery.examples.labels) > set(
        Gallery.load(tmp_path / "fleet.gallery").examples.labels
    )
    scores = yaml.safe_load(result.stdout)
    assert scores["truth"]["matched"] == scores["versus"]["frames"] > 3
    assert scores["versus"]["class"]["ap50_by_name"]["vehicle"] > 80
    assert "mine.onnx, mine.gallery" in (tmp_path / "report.html").read_text()
