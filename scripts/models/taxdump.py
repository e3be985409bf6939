"""The lineages in NCBI's taxdump."""

from pathlib import Path

# These say nothing of a read.
UNCALLED = {0, 1, 131567}


class Taxdump:
    def __init__(self, folder: Path) -> None:
        self.parents = {int(line.split("|")[0]): int(line.split("|")[1]) for line in (folder / "nodes.dmp").open()}

    def lineage(self, taxid: int) -> list[int]:
        """From the taxon upward. Empty for no call."""
        return [] if taxid in UNCALLED else [taxid, *self.lineage(self.parents[taxid])]
