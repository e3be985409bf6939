"""Collects the human DNA that @base-v2 is trained and validated on; docs/models.md lists the sources.

Usage: gather_human.py DATA OUT, where DATA holds what no Debian package has. OUT gets train/, with the loci that test
the gene model turned into N, and GRCh37_chr21.2bit.
"""

import gzip
import shutil
import sys
from pathlib import Path

from debian_files import unpacked
from sequence_files import read_records, read_sequences, reverse_complement, write_two_bit

PACKAGED = {
    "GRCh37_chrX_first_70Mb": "smalt/test/data/hs37chrXtrunc.fa.gz",
    "GRCh37_chr20": "vt/examples/ref/20.fa.gz",
}
GIVEN = (
    *(f"human/{name}.2bit" for name in ("GRCh38_chr19", "hg18_contigs", "lrg_train")),
    *(f"genomes/{name}.fa.gz" for name in ("hg38_chr1", "hg38_chr2", "hg38_chr17", "hg38_chr22", "encode_human")),
)
# Some files have no coordinates, so a test locus is known by its sequence: by a run of probes that nearly all occur in
# one. Single probes also hit repeats.
PROBE, STEP, RUN, FEWEST_HITS = 50, 100, 20, 16

Records = dict[str, str]


def human_rows(alignment: Path) -> Records:
    """As one contig, with a gap between blocks."""
    with gzip.open(alignment, "rt") as lines:
        rows = [line.split()[6] for line in lines if line.startswith("s Hsap.22")]
    return {"22": ("N" * 10).join(rows).replace("-", "").upper()}


def probes_of(letters: str) -> list[str]:
    return [letters[start : start + PROBE] for start in range(0, len(letters) - PROBE, STEP)]


def probes_in_tests(files: dict[str, Records], tests: list[str]) -> set[str]:
    probes = {probe for records in files.values() for letters in records.values() for probe in probes_of(letters)}
    strands = tests + [reverse_complement(letters) for letters in tests]
    words = (letters[start : start + PROBE] for letters in strands for start in range(len(letters)))
    return {word for word in words if word in probes and "N" not in word}


def without_tests(letters: str, tested: set[str]) -> str:
    hits = [probe in tested for probe in probes_of(letters)]
    masked = bytearray(letters, "ascii")
    for first, is_hit in enumerate(hits):
        if is_hit and sum(hits[first : first + RUN]) >= FEWEST_HITS:
            span = slice(max(0, first - 1) * STEP, (first + RUN + 1) * STEP)
            masked[span] = b"N" * len(masked[span])
    return masked.decode()


def main(data: Path, out: Path) -> None:
    files = {Path(path).name.split(".")[0]: read_records(data / path) for path in GIVEN}
    with unpacked("smalt-examples", "maffilter-examples", "vt-examples") as docs:
        files |= {name: read_records(docs / path) for name, path in PACKAGED.items()}
        files["GRCh37_chr22_aligned"] = human_rows(next(docs.glob("maffilter/examples/Gorilla/Compara.*.maf.gz")))
    tested = probes_in_tests(files, read_sequences(data / "human/lrg_test.2bit"))
    (out / "train").mkdir(parents=True)
    for name, records in files.items():
        kept = {record: without_tests(letters, tested) for record, letters in records.items()}
        write_two_bit(out / "train" / f"{name}.2bit", kept)
        masked = sum(kept[record].count("N") - letters.count("N") for record, letters in records.items())
        print(f"{name}: {masked} bases masked")
    shutil.copy(data / "human/GRCh37_chr21.2bit", out)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
