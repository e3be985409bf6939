"""Writes examples/reads.bam: reads simulated from regions that @reads-v1 was not trained on.

Usage: simulate_example_reads.py GENOMES SPLIT_BED OUT_BAM, with GENOMES from gather-genomes.sh and the
split.bed of @reads-v1. Needs samtools.
"""

import random
import subprocess
import sys
from pathlib import Path

from sequence_files import read_records
from simulate_reads import simulate

SOURCES = {
    "human": "GRCh37_chrX_first_70Mb.fa",
    "bacteria": "Escherichia_coli.fa",
    "fungi": "Ustilago_maydis.fa",
    "plasmodium": "Plasmodium_falciparum.fa",
}
READS_PER_CLASS = 50
READ_LENGTH = 150
SUBSTITUTION_RATE = 0.002
HEADER = (
    "@HD\tVN:1.6\tSO:unsorted\n"
    "@CO\tSimulated reads, not a sequencing run: held-out regions of human GRCh37 chrX, E. coli K-12, "
    "Ustilago maydis and Plasmodium falciparum. Each name starts with its class.\n"
)


def held_out_regions(genome: Path, split_bed: Path) -> list[str]:
    contigs = read_records(genome)
    rows = (line.split("\t") for line in split_bed.read_text().splitlines())
    return [contigs[row[0]][int(row[1]) : int(row[2])] for row in rows if row[3:] == ["valid", genome.name]]


def main(genomes: Path, split_bed: Path, out: Path) -> None:
    chance = random.Random(1)
    records = [
        f"{name}_{number}\t4\t*\t0\t0\t*\t*\t0\t0\t{read}\t{'<' * READ_LENGTH}\n"
        for name, file in SOURCES.items()
        for number, read in enumerate(
            simulate(
                held_out_regions(genomes / file, split_bed), READS_PER_CLASS, READ_LENGTH, SUBSTITUTION_RATE, chance
            ),
            1,
        )
    ]
    chance.shuffle(records)
    command = ["samtools", "view", "--no-PG", "-b", "-o", str(out), "-"]
    subprocess.run(command, input=HEADER + "".join(records), text=True, check=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
