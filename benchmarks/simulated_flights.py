"""Alerts, tracks and places over simulated flights of a minute. For `scoreboard.py --alerts`."""

from __future__ import annotations

import json
import statistics
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from common import command


def score(seeds: Sequence[int], model: str) -> dict[str, float]:
    """Return the figures of all the flights together. The gallery is the demo's."""
    results = []
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        fleet, gallery = Path(name, "fleet"), Path(name, "fleet.gallery")
        enrolment = ("--seed", 1, "--duration", 120, "--rate", 0.5, "--no-strangers")
        command("simulate", "-o", fleet, *enrolment)
        command("gallery", "build", fleet, "-o", gallery, "--model", model)
        for seed in seeds:
            bag = Path(name, str(seed))
            command("simulate", "-o", bag, "--seed", seed, "--duration", 60)
            options = ("--model", model, "--gallery", gallery, "--min-score", 0.3, "--json")
            results.append(json.loads(command("evaluate", bag, *options)))
            counts.update(results[-1]["alert_counts"])
    return {
        **counts,
        "in_time_share": round(100 * counts["in_time"] / counts["due"], 1),
        "false_a_minute": round((counts["false"] + counts["repeated"]) / len(seeds), 2),
        **{
            key: round(statistics.mean(result[key] for result in results), 3)
            for key in ("idf1", "ground_error_m")
        },
    }
