"""Builds a Kraken 2 database, with its default settings, from the genomes of a sheet with the columns file and taxid.

Usage: build_kraken_database.py SHEET TAXDUMP OUT. Needs Debian's kraken2.
"""

import csv
import shutil
import subprocess
import sys
from pathlib import Path

from sequence_files import read_sequences


def main(sheet: Path, taxdump: Path, out: Path) -> None:
    shutil.copytree(taxdump, out / "taxonomy", copy_function=shutil.copyfile)
    library = out / "genomes.fa"
    with library.open("w") as file:
        for row in csv.DictReader(sheet.open(), delimiter="\t"):
            for number, contig in enumerate(read_sequences(sheet.parent / row["file"])):
                print(f">{row['file']}.{number}|kraken:taxid|{row['taxid']}\n{contig}", file=file)
    for step in (["--add-to-library", str(library)], ["--build", "--threads", "2"], ["--clean"]):
        subprocess.run(["kraken2-build", "--db", str(out), *step], check=True)
    library.unlink()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
