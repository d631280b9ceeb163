"""The page in Chromium, with the network off."""

import math
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from report_speed import browser
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait
from support.reports import report, rows

SIZES = {"phone": (360, 740), "laptop": (1366, 768)}


class Page:
    def __init__(self, driver, downloads):
        self.driver, self.run, self._downloads = driver, driver.execute_script, downloads
        self.devtools("Network.enable")
        self.devtools("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(downloads))

    def devtools(self, name, **arguments):
        self.driver.execute_cdp_cmd(name, arguments)

    def open(self, path, size="laptop", offline=True):
        width, height = SIZES[size]
        screen = {"width": width, "height": height, "mobile": size == "phone"}
        self.devtools("Emulation.setDeviceMetricsOverride", deviceScaleFactor=1, **screen)
        unlimited = {"latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
        self.devtools("Network.emulateNetworkConditions", offline=offline, **unlimited)
        self.driver.get(path.as_uri())

    def __getitem__(self, selector):
        return self.driver.find_element("css selector", selector)

    def press(self, *keys):
        ActionChains(self.driver, 0).send_keys(*keys).perform()

    def statuses(self):
        return self.run(
            "return [...document.querySelectorAll('#list li')].map(e => e.dataset.status)"
        )

    def box(self, selector):
        return self.run("return arguments[0].getBoundingClientRect()", self[selector])

    def until(self, condition):
        WebDriverWait(self.driver, 60, 0.05).until(lambda _: condition())

    def downloaded(self, name):
        self.until(lambda: [path.name for path in self._downloads.iterdir()] == [name])
        return (self._downloads / name).replace(self._downloads.parent / name)


@pytest.fixture(scope="module")
def driver():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium and chromium-driver")
    with browser() as running:
        yield running


@pytest.fixture
def page(driver, tmp_path):
    (tmp_path / "downloads").mkdir()
    yield Page(driver, tmp_path / "downloads")
    driver.execute_script("localStorage.clear()")
    assert driver.get_log("browser") == []  # no error, and nothing that it was refused


@pytest.fixture(scope="module")
def made(recording, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    report(recording, folder)
    return folder


@pytest.mark.parametrize("size", SIZES)
def test_the_page_shows_the_map_and_each_alert(page, made, view, tmp_path, size):
    page.open(shutil.copy(made / "report.html", tmp_path / "alone.html"), size)
    width, height = SIZES[size]
    assert page.run("return document.documentElement.scrollWidth") == width
    for selector in ("#map .searched", "#map .gap", "#map .path", "#close-up", "#mark-false"):
        box = page.box(selector)
        assert 0 <= box["left"] < box["right"] <= width
        assert 0 <= box["top"] < box["bottom"] <= height
    # The two lanes are 80 m apart, and the last alert is on the northern one.
    path, ruler = page.box("#map .path"), page.box("#scale")
    metres = float(page["#scale"].text.split()[0])
    assert path["height"] / ruler["width"] * metres == pytest.approx(80, rel=0.03)
    north = {"x": path["left"] + 0.45 * path["width"], "y": path["top"], "button": "left"}
    for step in ("mousePressed", "mouseReleased"):
        page.devtools("Input.dispatchMouseEvent", type=step, clickCount=1, **north)
    row = rows(made)[2]
    assert page["#title"].text == "31 person"
    assert (page["#grid"].text, page["#time"].text) == (row["mgrs"], "2027-01-15 08:01:44 UTC")
    assert "5.0 m" in page["#error"].text
    assert page.box("#map .error")["width"] / path["height"] == pytest.approx(10 / 80, rel=0.1)
    page.until(lambda: page["#frame img"].get_property("naturalWidth") == 1280)
    frame, marked = page.box("#frame img"), page.box("#box")
    corner = [(marked[side] - frame[side]) * 1280 / frame["width"] for side in ("left", "top")]
    assert corner == pytest.approx(view.boxes[30 % len(view.boxes), :2], abs=2)

    page.run("arguments[0].scrollIntoView({block: 'center'})", page["#degrees"])
    page["#degrees"].click()
    page.run("document.body.prepend(document.createElement('input'))")
    page["input"].send_keys(Keys.CONTROL, "v")
    pasted = map(float, page["input"].get_property("value").split(","))
    assert [*pasted] == pytest.approx([float(row["latitude"]), float(row["longitude"])], abs=1e-6)
    page["#mark-confirmed"].click()
    assert page.statuses() == ["new", "new", "confirmed"]


def test_marks_are_made_by_keyboard_kept_and_saved(page, made, recording, tmp_path):
    page.open(made / "report.html")
    page.press("f", "f", "c", Keys.ARROW_LEFT, "u")
    assert page.statuses() == ["false", "new", "confirmed"]
    assert "not saved" in page["#progress"].text
    page.press("s")
    report(recording, tmp_path / "again", "--review", page.downloaded("review.json"))
    assert [row["review"] for row in rows(tmp_path / "again")] == ["false", "", "confirmed"]
    page["#save-page"].click()
    copy = page.downloaded("report-reviewed.html")

    for path in (made / "report.html", copy, tmp_path / "again/report.html"):
        page.open(path)
        assert page.statuses() == ["false", "new", "confirmed"]
        assert page["#map .pin.chosen"].get_attribute("data-status") == "false"
        page.run("localStorage.clear()")  # the others carry their marks themselves


def test_two_fingers_zoom_the_map_and_one_drags_it(page, made):
    def touch(*steps):
        for kind, xs in zip(("touchStart", "touchMove", "touchEnd"), (*steps, [])):
            fingers = [
                {"x": x, "y": page.box("#map")["top"] + 90, "id": n} for n, x in enumerate(xs)
            ]
            page.devtools("Input.dispatchTouchEvent", type=kind, touchPoints=fingers)
        return page.box("#map .searched")

    page.open(made / "report.html", "phone")
    whole, zoomed = page.box("#map .searched"), touch([100, 150], [100, 200])
    assert zoomed["width"] == pytest.approx(2 * whole["width"], rel=0.02)
    assert touch([100], [160])["left"] == pytest.approx(zoomed["left"] + 60, abs=1)
    page["#zoom-all"].click()
    assert page.box("#map .searched") == whole


def test_users_text_stays_text(page, results, tmp_path):
    text = "</script><img src=x onerror=document.title=1><!-- {{7*7}} é"
    alert = {"label": text, "frame": text, "place": None}
    report(results(alert, name=text), tmp_path, "--map-credit", text)
    page.open(tmp_path / "report.html", "phone")
    assert (page["h1"].text, page["#title"].text, page["#time"].text) == (text, f"1 {text}", text)
    assert page.driver.title.startswith(text)
    assert page["#no-map"].is_displayed()
    assert page.run("return document.documentElement.scrollWidth") == SIZES["phone"][0]


def test_a_flight_without_alerts_has_a_page(page, results, tmp_path):
    report(results(), tmp_path)
    page.open(tmp_path / "report.html")
    page.press("c", "+")
    assert page["#all"].text == "No alert was raised."


def test_tiles_are_fetched_only_when_asked_for_twice(page, made, recording, tmp_path):
    asked = []

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(204)
            self.end_headers()

    assert "img-src data: ;" in (made / "report.html").read_text()
    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/{{z}}/{{x}}/{{y}}"
        report(recording, tmp_path, "--map-tiles", address)
        page.open(tmp_path / "report.html", offline=False)
        page.press("-", "j")
        assert asked == []
        page["#online"].click()
        # The slippy map's formula, for the first alert.
        first = rows(made)[0]
        latitude, longitude = math.radians(float(first["latitude"])), float(first["longitude"])
        x = 2**17 * (longitude + 180) / 360
        y = 2**16 * (1 - math.log(math.tan(latitude) + 1 / math.cos(latitude)) / math.pi)
        page.until(lambda: f"/17/{int(x)}/{int(y)}" in asked)
        page.press("k")
        tile, pin = page.box(f"[data-tile='17/{int(x)}/{int(y)}']"), page.box(".chosen circle")
        within = [
            (pin[a] + pin[b] / 2 - tile[a]) / tile[b] for a, b in (("x", "width"), ("y", "height"))
        ]
        assert within == pytest.approx([x % 1, y % 1], abs=0.005)
        server.shutdown()
