"""Plots how often calls are right against their confidence, for reads from simulate_reads.py.

Usage: plot_calibration.py TAXDUMP OUT.svg < CALLS. Needs matplotlib.
"""

import bisect
import csv
import importlib
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from taxdump import Taxdump

BIN_ENDS = (0.6, 0.7, 0.8, 0.9, 0.97, 0.99)
GROUPS = {"known": "Known species", "other": "Known species", "unseen": "Unseen prokaryotes"}
FEWEST_CALLS = 100


def main(taxdump: Path, out: Path) -> None:
    lineage = Taxdump(taxdump).lineage
    bins: dict[str, dict[int, list[tuple[float, bool]]]] = defaultdict(lambda: defaultdict(list))
    for row in csv.DictReader(sys.stdin, delimiter="\t"):
        if row["label"] == "unclassified":
            continue
        name, truth = row["id"].split(":")[:2]
        confidence = float(row["confidence"])
        group = GROUPS.get(name.split("_")[0], "Unseen eukaryotes")
        bins[group][bisect.bisect(BIN_ENDS, confidence)].append((confidence, int(row["taxid"]) in lineage(int(truth))))

    pyplot = importlib.import_module("matplotlib.pyplot")
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "calibration"})
    figure, axes = pyplot.subplots(figsize=(5, 4), layout="constrained")
    axes.plot([0.5, 1], [0.5, 1], color="gray", linestyle=":", label="Perfect")
    for group, own in bins.items():
        full = [calls for _, calls in sorted(own.items()) if len(calls) >= FEWEST_CALLS]
        points = [[fmean(call[column] for call in calls) for calls in full] for column in (0, 1)]
        axes.plot(*points, marker="o", label=group)
    axes.set(xlabel="Confidence of the call", ylabel="Share of the calls that are right")
    axes.legend()
    figure.savefig(out, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
