"""Writes FASTA reads named SET:TAXID:NUMBER from the genomes of a sheet with the columns set, file and taxid.

Usage: simulate_reads.py SHEET SHORT LONG, with the number of reads of each kind from each file. Short reads have
150 bases and 0.5% substitutions. Long ones have 2,000 bases and 5% errors: 60% substitutions, 15% insertions and 25%
deletions.
"""

import csv
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from sequence_files import read_sequences, reverse_complement


def simulate(regions: list[str], count: int, length: int, error_rate: float, chance: random.Random) -> Iterator[str]:
    stretches = [stretch for region in regions for stretch in region.split("N") if len(stretch) >= length]
    for stretch in chance.choices(stretches, [len(each) for each in stretches], k=count):
        start = chance.randrange(len(stretch) - length + 1)
        read = stretch[start : start + length]
        if chance.random() < 0.5:
            read = reverse_complement(read)
        yield "".join(
            chance.choice("ACGT".replace(base, "")) if chance.random() < error_rate else base for base in read
        )


def with_long_read_errors(read: str, chance: random.Random) -> str:
    letters = []
    for base in read:
        draw = chance.random() / 0.05
        if draw < 0.6:
            letters.append(chance.choice("ACGT".replace(base, "")))
        elif draw < 0.75:
            letters.append(base + chance.choice("ACGT"))
        elif draw >= 1:
            letters.append(base)
    return "".join(letters)


def main(sheet: Path, short: int, long: int) -> None:
    chance = random.Random(1)
    number = 0
    for row in csv.DictReader(sheet.open(), delimiter="\t"):
        contigs = read_sequences(sheet.parent / row["file"])
        reads = [("short", read) for read in simulate(contigs, short, 150, 0.005, chance)]
        reads += [("long", with_long_read_errors(read, chance)) for read in simulate(contigs, long, 2000, 0, chance)]
        for kind, read in reads:
            number += 1
            print(f">{row['set'].replace(' ', '_')},{kind}:{row['taxid']}:{number}\n{read}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
