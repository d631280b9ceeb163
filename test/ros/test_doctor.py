import json
import subprocess
import time

from support.running import COMMAND, ROOT, run

from uav_detector.messages import topics
from uav_detector.messages.common import header
from uav_detector.messages.images import COMPRESSED_IMAGE, to_compressed_image
from uav_detector.ros.harness import running_nodes
from uav_detector.ros.types import TYPES


def test_doctor_hears_the_camera_or_lists_those_there_are(view, tmp_path):
    frame = to_compressed_image(TYPES, header(TYPES, 1, "camera"), view.image[:480, :640])
    with running_nodes(tmp_path / "nodes.log", {}, ()) as nodes:
        camera = nodes.node.create_publisher(TYPES[COMPRESSED_IMAGE], topics.IMAGE, 1)
        topic = camera.topic_name
        options = ["--bag-dir", str(tmp_path), "--disk-reserve-mb", "0"]
        command = [*COMMAND, "doctor", *options, "--json", "--topic", topic]
        with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT) as doctor:
            while doctor.poll() is None:
                camera.publish(frame)
                time.sleep(0.05)
            findings = json.load(doctor.stdout)
        misspelt = run("doctor", *options, "--topic", "/camera/imag")
    assert "gives 640x480" in findings["camera"]["found"]
    assert "1216x928" in findings["engine"]["found"]
    assert [findings[name]["state"] for name in ("versions", "engine", "gallery")] == ["ok"] * 3
    assert misspelt.returncode == 1
    assert "no frame comes on /camera/imag" in misspelt.stdout
    assert topic in misspelt.stdout
