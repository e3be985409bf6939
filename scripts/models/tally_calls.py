"""Counts calls in Kraken's format for reads named SET:TAXID:NUMBER, as percent of each set.

Usage: tally_calls.py TAXDUMP < CALLS. A call is right if it is the read's taxon or an ancestor, and else wrong.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path

from taxdump import Taxdump

COLUMNS = ("species", "right", "wrong", "own domain", "Bacteria")


def main(taxdump: Path) -> None:
    lineage = Taxdump(taxdump).lineage
    sets: dict[str, Counter[str]] = defaultdict(Counter)
    for line in sys.stdin:
        _, read, called = line.split("\t")[:3]
        name, truth = read.split(":")[:2]
        path = lineage(int(called))
        counts = sets[name]
        counts["reads"] += 1
        counts["species"] += called == truth
        counts["own domain"] += bool(path) and path[-1] == lineage(int(truth))[-1]
        counts["Bacteria"] += 2 in path
        if path:
            counts["right" if path[0] in lineage(int(truth)) else "wrong"] += 1
    print("set", "reads", *COLUMNS, sep="\t")
    for name, counts in sets.items():
        print(name, counts["reads"], *(f"{100 * counts[each] / counts['reads']:.2f}" for each in COLUMNS), sep="\t")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
