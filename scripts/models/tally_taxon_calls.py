"""Counts calls in Kraken's format for reads named SET:TAXID:NUMBER, as percent of each set.

Usage: tally_taxon_calls.py TAXDUMP < CALLS. A call is right if it is the read's taxon or an ancestor, and else wrong.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path

# These say nothing of a read.
UNCALLED = {0, 1, 131567}
COLUMNS = ("species", "right", "wrong", "Bacteria")


def main(taxdump: Path) -> None:
    parents = {int(line.split("|")[0]): int(line.split("|")[1]) for line in (taxdump / "nodes.dmp").open()}

    def lineage(taxid: int) -> list[int]:
        return [] if taxid in UNCALLED else [taxid, *lineage(parents[taxid])]

    sets: dict[str, Counter[str]] = defaultdict(Counter)
    for line in sys.stdin:
        _, read, called = line.split("\t")[:3]
        name, truth = read.split(":")[:2]
        path = lineage(int(called))
        counts = sets[name]
        counts["reads"] += 1
        counts["species"] += called == truth
        counts["Bacteria"] += 2 in path
        if path:
            counts["right" if path[0] in lineage(int(truth)) else "wrong"] += 1
    print("set", "reads", *COLUMNS, sep="\t")
    for name, counts in sets.items():
        print(name, counts["reads"], *(f"{100 * counts[each] / counts['reads']:.1f}" for each in COLUMNS), sep="\t")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
