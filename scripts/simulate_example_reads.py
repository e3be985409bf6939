"""Writes examples/reads.bam: reads simulated from regions that the bundled models were not trained on.

Usage: simulate_example_reads.py GENOMES SPLIT_BED OUT_BAM, with GENOMES from gather-genomes.sh and the
split.bed of @reads-v1. Needs samtools.
"""

import random
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCES = {
    "human": "GRCh37_chrX_first_70Mb.fa",
    "bacteria": "escherichia_coli.fa",
    "fungi": "ustilago_maydis.fa",
    "plasmodium": "plasmodium_falciparum.fa",
}
READS_PER_CLASS = 50
READ_LENGTH = 150
SUBSTITUTION_RATE = 0.002
HEADER = (
    "@HD\tVN:1.6\tSO:unsorted\n"
    "@CO\tSimulated reads, not a sequencing run: held-out regions of human GRCh37 chrX, E. coli K-12, "
    "Ustilago maydis and Plasmodium falciparum. Each name starts with its class.\n"
)


def read_contigs(path: Path) -> dict[str, str]:
    records = (record.split("\n", 1) for record in path.read_text()[1:].split("\n>"))
    return {header.split()[0]: "".join(lines.split()).upper() for header, lines in records}


def held_out_stretches(genome: Path, split_bed: Path) -> list[str]:
    contigs = read_contigs(genome)
    rows = (line.split("\t") for line in split_bed.read_text().splitlines())
    regions = (
        contigs[contig][int(start) : int(end)]
        for contig, start, end, part, file in rows
        if part == "valid" and file == genome.name
    )
    return [stretch for region in regions for stretch in region.split("N") if len(stretch) >= READ_LENGTH]


def simulate(stretches: list[str], chance: random.Random) -> Iterator[str]:
    for stretch in chance.choices(stretches, [len(each) for each in stretches], k=READS_PER_CLASS):
        start = chance.randrange(len(stretch) - READ_LENGTH + 1)
        read = stretch[start : start + READ_LENGTH]
        if chance.random() < 0.5:
            read = read[::-1].translate(str.maketrans("ACGT", "TGCA"))
        yield "".join(
            chance.choice("ACGT".replace(base, "")) if chance.random() < SUBSTITUTION_RATE else base for base in read
        )


def main(genomes: Path, split_bed: Path, out: Path) -> None:
    chance = random.Random(1)
    records = [
        f"{name}_{number}\t4\t*\t0\t0\t*\t*\t0\t0\t{read}\t{'<' * READ_LENGTH}\n"
        for name, file in SOURCES.items()
        for number, read in enumerate(simulate(held_out_stretches(genomes / file, split_bed), chance), 1)
    ]
    chance.shuffle(records)
    command = ["samtools", "view", "--no-PG", "-b", "-o", str(out), "-"]
    subprocess.run(command, input=HEADER + "".join(records), text=True, check=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
