"""Alerts, tracks and ground positions over simulated flights of a minute.

`python benchmarks/simulated_flights.py [FIRST_SEED [FLIGHTS]]`. The gallery is the demo's.
"""

from __future__ import annotations

import json
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from common import command


def main(first_seed: int = 2000, flights: int = 10) -> None:
    """Print each flight's figures, and then those of all together."""
    results = []
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        fleet, gallery = Path(name, "fleet"), Path(name, "fleet.gallery")
        enrolment = ("--seed", 1, "--duration", 120, "--rate", 0.5, "--no-strangers")
        command("simulate", "-o", fleet, *enrolment)
        command("gallery", "build", fleet, "-o", gallery)
        for seed in range(first_seed, first_seed + flights):
            bag = Path(name, str(seed))
            command("simulate", "-o", bag, "--seed", seed, "--duration", 60)
            options = ("--gallery", gallery, "--min-score", 0.3, "--json")
            results.append(json.loads(command("evaluate", bag, *options)))
            counts.update(results[-1]["alert_counts"])
            keys = ("alert_counts", "idf1", "ground_error_m")
            print(seed, {key: results[-1][key] for key in keys}, flush=True)
    print(f"alerted in time: {counts['in_time']} of {counts['due']}; late: {counts['late']}")
    print(f"false or repeated a minute: {(counts['false'] + counts['repeated']) / flights:.1f}")
    for key in ("idf1", "ground_error_m"):
        values = [result[key] for result in results]
        print(f"{key}: {statistics.mean(values):.3f} ({min(values)} to {max(values)})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
