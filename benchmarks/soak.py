"""Hold the onboard nodes at 1080p and 30 Hz, with one bad frame in a hundred.

`python benchmarks/soak.py [MINUTES]`. It prints, for each tenth of the run, the rate of results,
their age and the nodes' memory. The footage is a simulated flight, played back and forth.
"""

from __future__ import annotations

import statistics
import sys
import tempfile
import time
from collections.abc import Iterable
from itertools import cycle
from pathlib import Path

from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message

from uav_detector.messages import topics
from uav_detector.messages.common import header, stamp_of
from uav_detector.messages.detection_array import DETECTION_ARRAY
from uav_detector.messages.images import COMPRESSED_IMAGE, IMAGE, to_image
from uav_detector.ros.launching import ONBOARD_NODES
from uav_detector.ros.lockstep import running_nodes
from uav_detector.ros.types import TYPES
from uav_detector.simulation.flight import fly
from uav_detector.simulation.settings import FlightSettings

RATE = 30


def _megabytes(pids: Iterable[int], kind: str) -> float:
    """Return one kind of proportional set size, which counts shared pages once."""
    rows = (
        row for pid in pids for row in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    )
    return sum(int(row.split()[1]) for row in rows if row.startswith(f"Pss_{kind}:")) / 1000


def main(minutes: float = 30) -> None:
    """Fail if a node dies."""
    flight = FlightSettings(seed=5, duration=4, rate=RATE, width=1920)
    pictures = [to_image(TYPES, header(TYPES, 0, ""), view.image) for _, _, view in fly(flight)]
    footage = enumerate(cycle(pictures + pictures[::-1]), 1)
    with tempfile.TemporaryDirectory() as folder, running_nodes(
        Path(folder, "nodes.log"), {}, ONBOARD_NODES
    ) as nodes:
        streamed = nodes.listen(COMPRESSED_IMAGE, topics.STREAM)
        camera, due = nodes.connect(IMAGE, qos_profile_sensor_data), time.monotonic()
        for tenth in range(1, 11):
            ages, end = [], time.monotonic() + 6 * minutes
            streamed.clear()
            while time.monotonic() < end:
                count, image = next(footage)
                image.header = header(TYPES, time.time_ns(), "camera")
                image.encoding = "bgr8" if count % 100 else "32FC1"
                camera.publish(image)
                due = max(due + 1 / RATE, time.monotonic() + 0.001)
                nodes.wait_for("the next frame", lambda until=due: time.monotonic() > until)  # type: ignore[misc]
                for data in nodes.received:
                    found = deserialize_message(data, TYPES[DETECTION_ARRAY])
                    ages.append((time.time_ns() - stamp_of(found)) / 1e6)
                nodes.received.clear()
            pids = [process.pid for process in nodes.processes.values()]
            own, shared = (_megabytes(pids, kind) for kind in ("Anon", "Shmem"))
            kbps = sum(len(jpeg.data) for jpeg in streamed) * 8 / (6000 * minutes)
            print(
                f"{tenth * minutes / 10:.1f} min: {count} frames sent, "
                f"{len(ages) / (6 * minutes):.1f} results a second, "
                f"median age {statistics.median(ages):.0f} ms, {kbps:.0f} kbit/s, "
                f"{own:.1f} MB of their own and {shared:.1f} MB of DDS's shared memory",
                flush=True,
            )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
