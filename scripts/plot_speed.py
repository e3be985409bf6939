"""Draws speed against length from the tables of `dnamamba bench`, beside mamba_ssm's on an H200.

Usage: plot_speed.py OUT.svg BENCH.tsv... It needs matplotlib.
"""

import csv
import importlib
import sys
from pathlib import Path

MODES = ["inference", "training"]
NAMES = {"mamba1": "Mamba-1", "mamba2": "Mamba-2", "mamba3": "Mamba-3"}
# By length: inference and training in Mbp/s, as in docs/benchmarks/speed.md.
PEER = {
    "mamba1": {152: (4.27, 0.89), 1024: (9.78, 1.79), 65536: (11.22, 2.36), 1048576: (6.60, 1.77)},
    "mamba2": {152: (10.83, 2.11), 1024: (13.58, 2.68), 1048576: (8.55, 2.07)},
    "mamba3": {152: (9.32, 3.04), 1024: (10.76, 3.35), 1048576: (0.67, 0.31)},
}
TICKS = {152: "152", 1024: "1Ki", 16384: "16Ki", 131072: "128Ki", 1048576: "1Mi"}


def main() -> None:
    # Nothing else in the project needs it, so the type checker cannot count on it.
    pyplot = importlib.import_module("matplotlib.pyplot")
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "dnamamba"})
    rows = [row for path in sys.argv[2:] for row in csv.DictReader(Path(path).read_text().splitlines(), delimiter="\t")]
    figure, panels = pyplot.subplots(1, len(MODES), figsize=(9, 3.8), layout="constrained")
    for index, (mode, panel) in enumerate(zip(MODES, panels, strict=True)):
        for colour, (mixer, name) in enumerate(NAMES.items()):
            ours = {int(row["length"]): float(row[f"{mode}_mbp_per_s"]) for row in rows if row["mixer"] == mixer}
            panel.plot(ours.keys(), ours.values(), f"C{colour}o-", markersize=4, label=name)
            theirs = [rates[index] for rates in PEER[mixer].values()]
            panel.plot(PEER[mixer].keys(), theirs, f"C{colour}x:", label=f"{name}, mamba_ssm")
        panel.set(xscale="log", ylim=0, title=mode.capitalize(), xlabel="Sequence length", ylabel="Mbp/s")
        panel.set_xticks(list(TICKS), TICKS.values())
        panel.minorticks_off()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=len(NAMES), frameon=False)
    figure.savefig(sys.argv[1], metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
