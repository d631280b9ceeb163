"""Hold the onboard nodes on a real 1080p picture, panned, with one bad frame in a hundred.

`python benchmarks/soak.py VAL [MINUTES [RATE [NODES]]]`; 3 for NODES leaves the visualizer out. It
prints, for each tenth of the run, the rate of results, their age and the nodes' memory, and
then each node's CPU time.
"""

from __future__ import annotations

import math
import os
import statistics
import struct
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

from common import crowded_1080p
from rclpy.qos import qos_profile_sensor_data

from uav_detector.core.clock import SECOND
from uav_detector.io.media.panning import panned
from uav_detector.messages import topics
from uav_detector.messages.common import header
from uav_detector.messages.images import COMPRESSED_IMAGE, IMAGE, to_image
from uav_detector.ros.harness import Harness, running_nodes
from uav_detector.ros.launch.planning import ONBOARD_NODES
from uav_detector.ros.types import TYPES


def _megabytes(pids: Iterable[int], kind: str) -> float:
    """Return one kind of proportional set size, which counts shared pages once."""
    rows = (
        row for pid in pids for row in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    )
    return sum(int(row.split()[1]) for row in rows if row.startswith(f"Pss_{kind}:")) / 1000


def _cpu_ms(pid: int) -> float:
    """Return the CPU time that a process has used."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return 1000 * sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def _arrivals(nodes: Harness, until: float) -> Iterator[tuple[int, bytes]]:
    """Yield each result as it comes, with the time."""
    while time.monotonic() < until:
        nodes.wait_for("a result", lambda: bool(nodes.received) or time.monotonic() > until)
        while nodes.received:
            yield time.time_ns(), nodes.received.pop(0)


def main(dataset: str, minutes: float = 30, rate: float = 30, started: float = 4) -> None:
    """Fail if a node dies."""
    views = islice(panned(crowded_1080p(dataset)[0].load()), 24)
    footage = enumerate(cycle([to_image(TYPES, header(TYPES, 0, ""), view) for view in views]), 1)
    with tempfile.TemporaryDirectory() as folder, running_nodes(
        Path(folder, "nodes.log"), {}, ONBOARD_NODES[: int(started)]
    ) as nodes:
        streamed = nodes.listen(COMPRESSED_IMAGE, topics.STREAM)
        camera, due = nodes.connect(IMAGE, qos_profile_sensor_data), time.monotonic()
        before, results = {name: _cpu_ms(one.pid) for name, one in nodes.processes.items()}, 0
        for tenth in range(1, 11):
            ages, end = [], time.monotonic() + 6 * minutes
            streamed.clear()
            while time.monotonic() < end:
                count, image = next(footage)
                image.header = header(TYPES, time.time_ns(), "camera")
                image.encoding = "bgr8" if count % 100 else "32FC1"
                camera.publish(image)
                due = max(due + 1 / rate, time.monotonic() + 0.001)
                for arrived, data in _arrivals(nodes, due):
                    seconds, nanoseconds = struct.unpack_from("<iI", data, 4)  # its header's stamp
                    ages.append((arrived - seconds * SECOND - nanoseconds) / 1e6)
            pids = [process.pid for process in nodes.processes.values()]
            own, files, shared = (_megabytes(pids, kind) for kind in ("Anon", "File", "Shmem"))
            kbps = sum(len(jpeg.data) for jpeg in streamed) * 8 / (6000 * minutes)
            print(
                f"{tenth * minutes / 10:.1f} min: {count} frames sent, "
                f"{len(ages) / (6 * minutes):.1f} results a second, "
                f"median age {statistics.median(ages or [math.nan]):.0f} ms, {kbps:.0f} kbit/s, "
                f"{own:.1f} MB of their own, {files:.0f} of libraries, {shared:.1f} of DDS",
                flush=True,
            )
            results += len(ages)
        for name, process in nodes.processes.items():
            print(f"{name}: {(_cpu_ms(process.pid) - before[name]) / results:.1f} CPU ms a result")


if __name__ == "__main__":
    main(sys.argv[1], *map(float, sys.argv[2:]))
