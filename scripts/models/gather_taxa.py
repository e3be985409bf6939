"""Collects the genomes that @reads-v2 is trained and tested on, with their sheets; docs/models.md lists the sources.

Usage: gather_taxa.py DATA OUT, where DATA holds those that no Debian package has. The sheets are:

    corpus.tsv   what the model is trained on
    whole.tsv    its 44 whole bacteria
    test.tsv     the genomes that test reads are simulated from, by set
    new.tsv      20 genomes that it never saw, to be grafted on
"""

import csv
import gzip
import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from debian_files import unpacked
from sequence_files import read_sequences

HUMAN, MOUSE, YEAST, MAMMALS = 9606, 10090, 4932, 40674
FUNGI = {
    "Candida_albicans": 5476,
    "Candida_auris": 498019,
    "Plicaturopsis_crispa": 139390,
    "Saccharomyces_paradoxus": 27291,
    "Schizosaccharomyces_pombe": 4896,
    "Verticillium_dahliae": 27337,
}
PACKAGED = {
    "smalt/test/data/hs37chrXtrunc.fa.gz": "GRCh37_chrX.fa.gz",
    "smalt/test/data/genome_1.fa.gz": "Plasmodium_falciparum.fa.gz",
    "smalt/test/data/cigar_ref.fa.gz": "Plasmodium_knowlesi.fa.gz",
    "maffilter/examples/Umaydis/Umaydis.fasta.gz": "Ustilago_maydis.fa.gz",
    "vt/examples/ref/20.fa.gz": "GRCh37_chr20.fa.gz",
}
LEFT_OUT_PLANT = "Brassica napus"
TEST_VERTEBRATES = ("Rhinolophus ferrumequinum", "Tetraodon nigroviridis")
TEST_SETS = {"test-strain": "other strains", "test-species": "unseen species", "test-genus": "unseen genera"}

Row = tuple[str, int, str]


def unpack_packages(out: Path) -> None:
    with unpacked("smalt-examples", "maffilter-examples", "vt-examples") as docs:
        for path, name in PACKAGED.items():
            shutil.copy(docs / path, out / name)


def mask_test_loci(data: Path, out: Path) -> None:
    """They are kept for testing other models."""
    names = (data / "human/lrg_test.gtf.gz").read_bytes()
    tested = {line.split("\t")[0] for line in gzip.decompress(names).decode().splitlines()}
    letters = bytearray(read_sequences(out / "GRCh37_chrX.fa.gz")[0], "ascii")
    for row in read_sheet(data / "human/lrg_loci.tsv"):
        if row["locus"] in tested and (place := re.match(r"chrX:(\d+)-(\d+)", row["GRCh37"])):
            span = slice(int(place[1]) - 1, int(place[2]))
            letters[span] = b"N" * len(letters[span])
    (out / "GRCh37_chrX.fa").write_bytes(b">X\n" + letters + b"\n")


def split_fungi(data: Path, out: Path) -> None:
    records: dict[str, str] = defaultdict(str)
    for record in gzip.decompress((data / "genomes/fungi_panel.fa.gz").read_bytes()).decode().split(">")[1:]:
        records[record.split(".")[0]] += ">" + record
    for name, text in records.items():
        (out / f"{name}.fa").write_text(text)


def read_sheet(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def write_sheet(path: Path, last_column: str, rows: Iterable[Row]) -> None:
    path.write_text(f"file\ttaxid\t{last_column}\n" + "".join("\t".join(map(str, row)) + "\n" for row in rows))


def main(data: Path, out: Path) -> None:
    out.mkdir(parents=True)
    unpack_packages(out)
    mask_test_loci(data, out)
    split_fungi(data, out)
    (out / "taxdump").symlink_to(data / "taxa/taxdump")

    def linked(path: str) -> str:
        (out / Path(path).name).symlink_to(data / path)
        return Path(path).name

    corpus: list[Row] = [
        ("GRCh37_chrX.fa", HUMAN, "sample"),
        (linked("human/hg18_contigs.2bit"), HUMAN, "sample"),
        (linked("human/lrg_train.2bit"), HUMAN, "sample"),
        (linked("genomes/encode_mouse.fa.gz"), MOUSE, "sample"),
        (linked("genomes/mouse_GRCm39_chr19.fa.gz"), MOUSE, "sample"),
        (linked("genomes/yeast_R64_chrIV_chrXII.fa.gz"), YEAST, "sample"),
        ("Plasmodium_falciparum.fa.gz", 5833, "whole"),
        (linked("genomes/sarscov2.fa.gz"), 2697049, "whole"),
        (linked("genomes/encode_galago.fa.gz"), 30611, "example"),
        (linked("genomes/encode_dog.fa.gz"), 9615, "example"),
        ("Ustilago_maydis.fa.gz", 5270, "example"),
        *((f"{name}.fa", taxid, "example") for name, taxid in FUNGI.items()),
    ]
    whole: list[Row] = []
    tests: list[Row] = [
        (linked("genomes/encode_cow.fa.gz"), 9913, "Bos taurus"),
        ("Plasmodium_knowlesi.fa.gz", 5850, "Plasmodium knowlesi"),
    ]
    for row in read_sheet(data / "taxa/genomes.tsv"):
        file, taxid = linked("taxa/" + row["file"]), int(row["taxid"])
        if row["name"] in (LEFT_OUT_PLANT, *TEST_VERTEBRATES):
            tests.append((file, taxid, row["name"]))
        elif row["role"] in TEST_SETS:
            tests.append((file, taxid, TEST_SETS[row["role"]]))
        elif "transcripts" in file:
            # In the index, the mouse's exons would claim those of every mammal.
            corpus.append((file, MAMMALS, "example"))
        elif row["extent"] == "whole":
            whole.append((file, taxid, "whole"))
        else:
            corpus.append((file, taxid, "sample" if taxid in (HUMAN, MOUSE) else "example"))

    write_sheet(out / "corpus.tsv", "extent", whole + corpus)
    write_sheet(out / "whole.tsv", "extent", whole)
    write_sheet(out / "test.tsv", "set", [(file, taxid, "known genomes") for file, taxid, _ in whole] + tests)
    unseen = [(file, taxid, "new genomes") for file, taxid, name in tests if name.startswith("unseen")]
    write_sheet(out / "new.tsv", "set", unseen)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
