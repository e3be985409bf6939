"""Times commands whose work is mostly one parser's, on a tiny made-up file, a usual one and one of ten times that."""

import os
import random
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

chance = random.Random(1)


def write_two_bit(bases: int) -> None:
    each = min(bases, 10_000_000)
    names = [f"c{number:03}".encode() for number in range(bases // each)]
    first, size = 16 + 9 * len(names), 16 + each // 4
    with open("g.2bit", "wb") as file:
        file.write(struct.pack("<4I", 0x1A412743, 0, len(names), 0))
        file.writelines(b"\4" + name + struct.pack("<I", first + i * size) for i, name in enumerate(names))
        file.writelines(struct.pack("<4I", each, 0, 0, 0) + chance.randbytes(each // 4) for _ in names)


def annotation_writer(attributes: str) -> Callable[[int], None]:
    def write(rows: int) -> None:
        with open("genes", "w") as file:
            for row in range(rows):
                start, name = 30 * (row % 10) + 1, row // 10
                file.write(f"c\t.\tCDS\t{start}\t{start + 8}\t.\t+\t0\t{attributes.format(name)}\n")

    return write


def write_taxdump(taxa: int) -> None:
    with open("nodes.dmp", "w") as nodes, open("names.dmp", "w") as names:
        for taxid in range(1, taxa + 1):
            nodes.write(f"{taxid}\t|\t{max(1, taxid // 10)}\t|\tspecies\t|\n")
            names.write(f"{taxid}\t|\tExemplum n{taxid}\t|\t\t|\tscientific name\t|\n")


def write_index(bases: int) -> None:
    write_two_bit(bases)
    subprocess.run("rm -rf m; dnamamba finetune -m @reads-v2 --class human=g.2bit -o m --quiet", shell=True, check=True)


def measure(name: str, write: Callable[[int], None], tiny: int, usual: int, words: str) -> None:
    row = [name]
    for size in (tiny, usual, 10 * usual):
        write(size)
        start = time.perf_counter()
        subprocess.run(["dnamamba", *words.split(), "--quiet"], stdout=subprocess.DEVNULL, check=True)
        row.append(f"{time.perf_counter() - start:.2f}")
    print(*row, sep="\t", flush=True)


def main() -> None:
    Path("c.fa").write_text(">c\n" + "".join(chance.choices("ACG", k=3000)) + "\n")
    Path("one.bed").write_text("c000\t0\t10\n")
    Path("sheet.csv").write_text("file,taxid\nc.fa,7\n")
    evaluate = "evaluate -m @genes-v1 c.fa --annotation genes"
    print("parser\ttiny\tusual\tten_times")
    measure("2bit", write_two_bit, 40_000, 300_000_000, "embed g.2bit --regions one.bed")
    measure("GTF", annotation_writer('gene_id "g"; transcript_id "t{}";'), 10, 1_000_000, evaluate)
    measure("GFF3", annotation_writer("Parent=t{}"), 10, 1_000_000, evaluate)
    measure("taxdump", write_taxdump, 10, 2_600_000, "finetune --samples sheet.csv --taxonomy . --dry-run")
    measure("index", write_index, 40_000, 50_000_000, "classify -m m c.fa")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
