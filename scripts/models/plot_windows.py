"""Plots a gene model's accuracy against its window.

Usage: plot_windows.py OUT.svg TABLE..., each written by `evaluate --context N` and named N.tsv. Needs matplotlib.
"""

import importlib
import sys
from pathlib import Path

CURVES = {"top_k\tdonor": "Donors, top-k", "top_k\tacceptor": "Acceptors, top-k", "f1\texon": "Exact exons, F1"}


def value_in(table: Path, key: str) -> float:
    return next(float(row.split("\t")[2]) for row in table.read_text().splitlines() if row.startswith(key))


def main(out: Path, tables: list[Path]) -> None:
    tables.sort(key=lambda table: int(table.stem))
    pyplot = importlib.import_module("matplotlib.pyplot")
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "windows"})
    figure, axes = pyplot.subplots(figsize=(6, 4), layout="constrained")
    for key, label in CURVES.items():
        axes.plot([int(table.stem) for table in tables], [value_in(table, key) for table in tables], "o-", label=label)
    axes.set_xscale("log", base=2)
    axes.set(xlabel="Window, bases", ylabel="Accuracy", ylim=(0, 1))
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(out, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
