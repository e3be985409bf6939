"""The sheet of @reads-v1's classes, and the sequence that a model's split.bed gives to each part."""

import csv
from pathlib import Path

SHEET = list(csv.DictReader(Path(__file__).with_name("classes.csv").read_text().splitlines()))


def read_contigs(path: Path) -> dict[str, str]:
    records = (record.split("\n", 1) for record in path.read_text()[1:].split("\n>"))
    return {header.split()[0]: "".join(lines.split()).upper() for header, lines in records}


def regions(genome: Path, split_bed: Path, wanted_part: str) -> list[str]:
    rows = (line.split("\t") for line in split_bed.read_text().splitlines())
    wanted = [row[:3] for row in rows if row[3:] == [wanted_part, genome.name]]
    contigs = read_contigs(genome) if wanted else {}
    return [contigs[contig][int(start) : int(end)] for contig, start, end in wanted]
