import subprocess
import sys


def test_a_node_names_a_malformed_parameter_file_and_the_line(tmp_path):
    path = tmp_path / "own.yaml"
    path.write_text("/**:\n  ros__parameters:\n    a: 1\n   b: 2\n")
    node = [sys.executable, "-m", "uav_detector.ros.nodes.postprocess_node"]
    command = [*node, "--ros-args", "--params-file", path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode == 1
    assert result.stderr.endswith(f"{path}'. Error: Error parsing a event near line 4\n")
    assert "Traceback" not in result.stderr
