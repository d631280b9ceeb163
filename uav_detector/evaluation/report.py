"""One HTML page that needs no other file and runs no script."""

from __future__ import annotations

import io
from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uav_detector.core.labels import class_of
from uav_detector.core.storage import replacing
from uav_detector.evaluation.assessment import Run
from uav_detector.evaluation.detection import precision_curves
from uav_detector.evaluation.open_set import confusion

_OUTCOME_COLOURS = {"right": "#1a7f37", "false": "#cf222e", "repeated": "#bf8700", "": "#0969da"}
_MOST_POINTS = 2000


def write_report(path: Path, source: str, runs: Sequence[Run]) -> None:
    """Write the page; with several runs, their headline figures stand side by side."""
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["jpeg"] = lambda data: _address("image/jpeg", data)
    with rc_context({"text.parse_math": False, "font.size": 9, "svg.hashsalt": ""}):
        sections = [{"run": run, **_parts(run)} for run in runs]
    headlines = [_headlines(run.figures) for run in runs]
    page = environment.get_template("report.html").render(
        source=source,
        sections=sections,
        headlines={key: [row.get(key) for row in headlines] for row in headlines for key in row},
    )
    with replacing(path) as scratch:
        scratch.write_text(page, "utf-8", "replace")


def _headlines(figures: Mapping[str, Any]) -> dict[str, Any]:
    outcomes = figures.get("open_set", {}).get("by_size", {}).get("20_px_and_more", {})
    flight = figures.get("flight", {})
    rows = {
        "Class AP50": figures.get("class", {}).get("ap50"),
        "Sub-class AP50": figures.get("subclass", {}).get("ap50"),
        "Known objects called unknown, 20 px and more": outcomes.get("false_unknown_rate"),
        "Unknown objects called unknown, 20 px and more": outcomes.get("unknown_recall"),
        "Unknown objects alerted in time": figures.get("alert_recall"),
        "False or repeated alerts a minute": figures.get("false_alerts_per_minute"),
        "IDF1": figures.get("idf1"),
        "Median ground error, m": figures.get("ground_error_m"),
        "Seconds of flight": flight.get("seconds"),
        "Frames": flight.get("frames", figures.get("frames")),
        "Frames dropped in flight": flight.get("dropped"),
        "Frames unreadable": flight.get("unreadable"),
        "Alerts": flight.get("alerts"),
    }
    return {name: value for name, value in rows.items() if value is not None}


def _parts(run: Run) -> dict[str, Any]:
    scores = run.assessment
    parts: dict[str, Any] = {"curves": [], "confusion": None, "timeline": None}
    if "class" in run.figures:
        for title, claims, category in (
            ("Classes", [frame.found.labels for frame in scores.scored], class_of),
            ("Sub-classes", [frame.found.nearest for frame in scores.scored], str),
        ):
            axes = _axes(5.2, 3.4, title=f"{title} at IoU 0.5", xlabel="recall", ylabel="precision")
            curves = precision_curves(scores.scored, claims, category)
            lines = [
                axes.plot(np.linspace(0, 1, len(curve)), curve)[0] for curve in curves.values()
            ]
            axes.set(xlim=(0, 1), ylim=(0, 1.02))
            axes.legend(lines, curves, fontsize=7, loc="upper left", bbox_to_anchor=(1, 1))
            parts["curves"].append(_picture(axes))
        parts["confusion"] = confusion(scores.scored, scores.enrolled, scores.min_score)
    if scores.alerts:
        axes = _axes(10.6, 1.2, xlabel="seconds", xlim=(0, scores.seconds), yticks=[])
        colours = [_OUTCOME_COLOURS[alert.outcome] for alert in scores.alerts]
        axes.vlines([alert.rank for alert in scores.alerts], 0, 1, colours)
        parts["timeline"] = _picture(axes)
    times = np.array(scores.milliseconds)
    starts = np.arange(0, len(times), -(-len(times) // _MOST_POINTS))
    axes = _axes(10.6, 2.0, xlabel="frame", ylabel="ms")
    axes.plot(starts, np.maximum.reduceat(times, starts), linewidth=0.8)
    axes.set_ylim(bottom=min(0, times.min()))
    return {**parts, "latency": _picture(axes)}


def _axes(width: float, height: float, **labels: Any) -> Axes:
    axes = Figure((width, height), layout="constrained").add_subplot(**labels)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _picture(axes: Axes) -> str:
    buffer, figure = io.BytesIO(), axes.get_figure(root=True)
    if figure:
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return _address("image/svg+xml", buffer.getvalue())


def _address(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{b64encode(data).decode()}"
