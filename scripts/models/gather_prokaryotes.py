"""Collects the genomes that @contigs-v1 is trained and tested on; docs/models.md lists the sources.

Usage: gather_prokaryotes.py DATA OUT. OUT gets a file for each genome, in three folders:

    train   what the model is trained on
    dev     genera that it never sees, by which its settings were chosen
    test    genera that had no part in either
"""

import csv
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path

from sequence_files import read_records, write_two_bit

DEV_GENERA = 24
VERTEBRATES = ("Rhinolophus ferrumequinum", "Tetraodon nigroviridis")


def genus_of(taxid: str, nodes: dict[str, list[str]]) -> str:
    """Or the taxon itself, if it lies in none."""
    ancestor = taxid
    while ancestor != "1" and nodes[ancestor][1] != "genus":
        ancestor = nodes[ancestor][0]
    return taxid if ancestor == "1" else ancestor


def main(taxa: Path, out: Path) -> None:
    lines = (line.rstrip("\t|").split("\t|\t") for line in (taxa / "taxdump/nodes.dmp").read_text().splitlines())
    nodes = {fields[0]: fields[1:] for fields in lines}
    rows = list(csv.DictReader((taxa / "genomes.tsv").read_text().splitlines(), delimiter="\t"))
    genomes = {row["file"]: genus_of(row["taxid"], nodes) for row in rows if row["file"].startswith("prokaryotes/")}
    sizes = Counter(genomes.values())
    lone = [genus for genus, size in sizes.items() if size == 1]
    dev = {lone[index * len(lone) // DEV_GENERA] for index in range(DEV_GENERA)}
    for part in ("train", "dev", "test"):
        (out / part).mkdir(parents=True)

    for file, genus in genomes.items():
        shutil.copy(taxa / file, out / ("dev" if genus in dev else "train"))
    for row in rows:
        if row["role"] == "test-genus" and row["name"] not in VERTEBRATES:
            shutil.copy(taxa / row["file"], out / "test")
    genes: dict[str, dict[str, str]] = defaultdict(dict)
    for domain in ("Archaea", "Bacteria"):
        for name, letters in read_records(taxa / f"broad/{domain}_genes.2bit").items():
            genes[name.split(".")[0]][name] = letters
    for taxid, records in genes.items():
        if genus_of(taxid, nodes) not in sizes:
            write_two_bit(out / "train" / f"genes_of_{taxid}.2bit", records)


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "taxa", Path(sys.argv[2]))
