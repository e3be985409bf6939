"""Writes random DNA shaped like hg38 to stdout, for measuring how fast a genome loads.

It has 3.1 Gbp in 455 contigs, lines of 50, half its bases soft-masked, and long gaps.
"""

import random
import sys

CHROMOSOME_MBP = [249, 242, 198, 190, 182, 171, 159, 145, 138, 134, 135, 133]
CHROMOSOME_MBP += [114, 107, 102, 90, 83, 80, 59, 64, 47, 51, 156, 57]
SCAFFOLDS = 431
SCAFFOLD_BASES = 33_000
LINE = 50
BLOCK = 1_000_000
UPPER = b"ACGT" * 64
LOWER = UPPER.lower()


def random_bases(count: int, chance: random.Random) -> bytes:
    parts = []
    while count > 0:
        size = min(count, chance.randrange(1, 1200))
        parts.append(chance.randbytes(size).translate(LOWER if chance.random() < 0.5 else UPPER))
        count -= size
    return b"".join(parts)


def write_lines(bases: bytes) -> None:
    sys.stdout.buffer.write(b"\n".join(bases[at : at + LINE] for at in range(0, len(bases), LINE)) + b"\n")


def main() -> None:
    chance = random.Random(1)
    for number, blocks in enumerate(CHROMOSOME_MBP, 1):
        sys.stdout.buffer.write(b">chr%d\n" % number)
        for block in range(blocks):
            gap = BLOCK if 0 <= block - blocks // 3 < 6 else 50_000 if block % 10 == 0 else 0
            write_lines(b"N" * gap + random_bases(BLOCK - gap, chance))
    for number in range(SCAFFOLDS):
        sys.stdout.buffer.write(b">scaffold%d%s\n" % (number, b"_alt" if number % 2 else b"_random"))
        write_lines(random_bases(SCAFFOLD_BASES, chance))


if __name__ == "__main__":
    main()
