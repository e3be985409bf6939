"""Times each job as a command and as a call of the installed module, on random bases. A call includes `load`.

Usage: time_python.py [SCALE], where 1 suits two cores.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from dnamamba import load

REPEATS = 5
chance = random.Random(1)


def write_fasta(name: str, records: int, length: int) -> list[str]:
    sequences = [chance.randbytes(length).translate(b"ACGT" * 64).decode() for _ in range(records)]
    Path(name).write_text("".join(f">r{number}\n{bases}\n" for number, bases in enumerate(sequences)))
    return sequences


def write_vcf(name: str, contig: str, count: int) -> None:
    places = range(0, len(contig), len(contig) // count)
    rows = "".join(f"r0\t{at + 1}\t.\t{contig[at]}\t{contig[at]}T\t.\t.\t.\n" for at in places)
    Path(name).write_text("##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n" + rows)


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def compare(words: str, call: Callable[[], object], note: str = "") -> None:
    def command() -> None:
        subprocess.run(["dnamamba", *words.split(), "--quiet"], stdout=subprocess.DEVNULL, check=True)

    turns = [(seconds(command), seconds(call)) for _ in range(REPEATS)]
    theirs, ours = map(statistics.median, zip(*turns, strict=True))
    print(f"{words.split()[0]}{note}\t{theirs:.2f}\t{ours:.2f}\t{theirs / ours:.0%}", flush=True)


def main(scale: int) -> None:
    reads = write_fasta("reads.fa", 300_000 * scale, 150)
    write_fasta("contigs.fa", 64 * scale, 1000)
    write_vcf("in.vcf", write_fasta("genome.fa", 1, 100_000 * scale)[0], 10 * scale)
    write_fasta("sites.fa", scale, 150)
    print("job\tcommand_seconds\tmodule_seconds\tspeed")
    compare("classify reads.fa", lambda: load("@reads-v2").classify("reads.fa"))
    compare("classify reads.fa", lambda: load("@reads-v2").classify(reads), " of a list")
    compare("embed contigs.fa -o out.npy", lambda: load().embed("contigs.fa"))
    compare("score contigs.fa", lambda: load().score("contigs.fa"))
    compare("annotate genome.fa", lambda: load("@genes-v1").annotate("genome.fa"))
    compare(
        "score genome.fa --variants in.vcf",
        lambda: load("@genes-v1").score_variants("genome.fa", "in.vcf"),
        " --variants",
    )
    compare("explain sites.fa -o out.npz", lambda: load("@genes-v1").explain("sites.fa"))
    compare(f"generate -n {16 * scale} --length 2000", lambda: load().generate(n=16 * scale, length=2000))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 1)
