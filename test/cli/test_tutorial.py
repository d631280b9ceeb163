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
    # One picture's objects stand in for all ten of VisDrone's sub-classes.
    visdrone = shutil.copytree(dataset, tmp_path / "visdrone/train")
    labels = max(visdrone.glob("annotations/*"), key=lambda path: path.stat().st_size)
    rows = [row.split(",") for row in labels.read_text().split()]
    large = (",".join(row[:4]) for row in rows if int(row[2]) * int(row[3]) > 400)
    labels.write_text("".join(f"{box},1,{1 + n % 10}\n" for n, box in enumerate(large)))
    for line in re.findall("^uav-detector (.*)", (ROOT / "docs/tutorial.md").read_text(), re.M):
        words = shlex.split(line)
        command = [*COMMAND, *words, *SHORTER.get(words[0], [])]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert result.returncode == 0, (line, result.stderr)
        if words[0] == "extract":
            correct(tmp_path / "frames/annotations/instances_train.json", tmp_path / "monday")
            correct(tmp_path / "frames/annotations/instances_val.json", tmp_path / "tuesday")

    info, gallery = read_model(tmp_path / "mine.onnx").info, Gallery.load(tmp_path / "mine.gallery")
    assert (info.classes[-1], gallery.fingerprint) == ("aircraft", info.fingerprint)
    assert set(gallery.examples.labels) > set(
        Gallery.load(tmp_path / "fleet.gallery").examples.labels
    )
    scores = yaml.safe_load(result.stdout)
    assert scores["truth"]["matched"] == scores["versus"]["frames"] > 3
    assert scores["versus"]["class"]["ap50_by_name"]["vehicle"] > 80
    assert "mine.onnx, mine.gallery" in (tmp_path / "report.html").read_text()
