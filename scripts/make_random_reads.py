"""Writes a million random reads of 150 bases to stdout as FASTQ, for measuring how fast reads are classified.

Names and binned qualities are shaped like a NovaSeq's, so the file compresses about as a real one does.
"""

import random
import sys

READS = 1_000_000
LENGTH = 150
BASES = b"ACGT" * 64
QUALITIES = b"F" * 232 + b":" * 14 + b"," * 9 + b"#"


def main() -> None:
    chance = random.Random(1)
    for number in range(READS):
        place = (1101 + number // 20_000, chance.randrange(32_000), 1000 + number % 20_000)
        bases = chance.randbytes(LENGTH).translate(BASES)
        qualities = chance.randbytes(LENGTH).translate(QUALITIES)
        sys.stdout.buffer.write(b"@A00001:1:FLOWCELL1:1:%d:%d:%d\n%s\n+\n%s\n" % (*place, bases, qualities))


if __name__ == "__main__":
    main()
