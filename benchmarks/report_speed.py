"""Time the report of a long flight, and its opening in Chromium.

`python benchmarks/report_speed.py [--minutes 60] [--alerts 1000]` writes a bag as the drone
records one, at 10 Hz with every frame, in the temporary folder; an hour takes 6 GB. Its route is
simulated, and its frames and detections repeat. The tests share `record` and `browser`.
"""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
from common import command
from selenium.webdriver import Chrome, ChromeOptions, ChromeService

from uav_detector.alerting.alert import Alert
from uav_detector.core.shipped import model_path
from uav_detector.core.storage import sha256
from uav_detector.geolocation.globe import displaced
from uav_detector.io.bags.writer import BagWriter
from uav_detector.messages import alerts, topics
from uav_detector.messages.common import header
from uav_detector.messages.detection_array import Labelled, to_detection_array
from uav_detector.messages.images import to_compressed_image
from uav_detector.messages.notes import to_note
from uav_detector.simulation.bag import ORIGIN, readings
from uav_detector.simulation.camera import Camera, attitude
from uav_detector.simulation.flight import PoseNoise, fly
from uav_detector.simulation.render import View
from uav_detector.simulation.route import on_route
from uav_detector.simulation.settings import FlightSettings
from uav_detector.visualization.close_up import close_up

START = 1_800_000_000  # seconds: 2027-01-15 08:00 UTC


def record(
    path: Path,
    cameras: Iterable[tuple[float, Camera]],
    view: View | None = None,
    alert_frames: Iterable[int] = (),
    parameters: Mapping[str, Any] | None = None,
) -> Path:
    """Write a search's bag. Each frame shows the view, and an alert lies under the camera."""
    ours, alerting = f"/{topics.NAMESPACE}/", set(alert_frames)
    found = Labelled(np.empty((0, 4)), np.empty(0, str), np.empty(0))
    with BagWriter(path) as bag:
        types, unstamped = bag.types, header(bag.types, 0, "camera")
        flown = {"alert_on": "person", **(parameters or {})}
        inputs = {name: f"/camera/{name}" for name in ("camera_info", "pose", "fix")}
        facts = {"parameters": flown, "inputs": inputs, "sha256": {"model": sha256(model_path(""))}}
        for node in ("detector_node", "classifier_node"):
            note = {"node": node, **facts}
            bag.write(ours + topics.CONFIGURATION, START * 10**9, to_note(types, note))
        if view:
            found = Labelled(view.boxes, view.labels, view.visible)
            picture = to_compressed_image(types, unstamped, view.image)
        detections = to_detection_array(types, unstamped, found)
        for index, (seconds, camera) in enumerate(cameras):
            stamp = START * 10**9 + round(seconds * 1e9)
            stamped = header(types, stamp, "camera")
            sent = {f"/camera/{n}": m for n, m in readings(types, stamped, camera).items()}
            sent[ours + topics.DETECTIONS] = replace(detections, header=stamped)
            if view:
                sent[ours + topics.CAMERA_COPY] = replace(picture, header=stamped)
            if view and index in alerting:
                box = view.boxes[index % len(view.boxes)]
                alert = Alert(index + 1, "person", "person", 0.9, stamp, box.tolist(), [])
                alert.latitude_longitude = displaced(*ORIGIN, *camera.position[:2].tolist())
                alert.covariance = [9.0, 0.0, 0.0, 16.0]
                jpeg = close_up(view.image, box)
                sent[ours + topics.ALERTS] = alerts.to_alert(types, "camera", alert)
                sent[ours + topics.ALERT_IMAGE] = alerts.to_alert_image(types, alert, jpeg)
                sent[ours + topics.ALERT_FIX] = alerts.to_alert_fix(types, alert)
            for topic, message in sent.items():
                bag.write(topic, stamp, message)
    return path


@contextmanager
def browser() -> Iterator[Chrome]:
    """Yield the system's Chromium, which can reach no host but this one."""
    options = ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for argument in (
        "--headless", "--no-sandbox", "--disable-dev-shm-usage", "--disable-background-networking",
        "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):  # fmt: skip
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with Chrome(options, ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def _lanes(settings: FlightSettings) -> Iterator[tuple[float, Camera]]:
    noise = PoseNoise(settings)
    for seconds in np.arange(settings.frames) / settings.rate:
        x, y, heading = on_route(settings, seconds)
        position = np.array([x, y, settings.altitude])
        yield seconds, noise(Camera((1280, 720), position, attitude(heading, 30, 0)), seconds)


@click.command(help=__doc__)
@click.option("--minutes", default=60.0)
@click.option("--alerts", "count", default=1000)
@click.option("--keep", type=click.Path(path_type=Path), help="A folder for the report.")
def main(minutes: float, count: int, keep: Path | None) -> None:
    """Print the seconds of each, by the clock and on the CPU."""
    lanes = max(round(minutes / 3), 1)
    settings = FlightSettings(duration=60 * minutes, altitude=40.0, lanes=lanes, lane_spacing=62.0)
    view = next(fly(FlightSettings(seed=2, altitude=40.0)))[2]
    with tempfile.TemporaryDirectory() as scratch:
        alerting = np.linspace(0, settings.frames - 1, count).astype(int).tolist()
        bag = record(Path(scratch, "bag"), _lanes(settings), view, alerting)
        folder = keep or Path(scratch, "report")
        click.echo(command("report", bag, "-o", folder))
        times = os.times()
        click.echo(f"Made in {times.children_user + times.children_system:.1f} s of CPU")
        page = folder.resolve() / "report.html"
        with browser() as driver:
            driver.execute_cdp_cmd("Performance.enable", {})
            start = time.perf_counter()
            driver.get(page.as_uri())
            driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
            taken = time.perf_counter() - start
            metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
        cpu = next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime")
        size = page.stat().st_size / 1e6
        click.echo(f"{size:.0f} MB opened in {taken:.1f} s, with {cpu:.1f} s of the page's CPU")


if __name__ == "__main__":
    main()
