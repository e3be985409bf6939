"""Reads FASTA and 2bit files, and writes the latter."""

import gzip
import itertools
import re
import struct
from collections.abc import Iterator
from pathlib import Path

TWO_BIT_MAGIC = 0x1A412743
QUARTETS = ["".join("TCAG"[byte >> shift & 3] for shift in (6, 4, 2, 0)) for byte in range(256)]


def two_bit_records(data: bytes) -> Iterator[tuple[str, str]]:
    def numbers(at: int, count: int) -> tuple[int, ...]:
        return struct.unpack_from(f"<{count}I", data, at)

    entry = 16
    for _ in range(numbers(8, 1)[0]):
        name = data[entry + 1 : entry + 1 + data[entry]].decode()
        entry += 1 + data[entry] + 4
        (at,) = numbers(entry - 4, 1)
        size, gap_count = numbers(at, 2)
        gaps = numbers(at + 8, 2 * gap_count)
        at += 8 + 8 * gap_count
        at += 8 + 8 * numbers(at, 1)[0]
        letters = bytearray("".join(QUARTETS[byte] for byte in data[at : at + (size + 3) // 4])[:size], "ascii")
        for start, length in zip(gaps[:gap_count], gaps[gap_count:], strict=True):
            letters[start : start + length] = b"N" * length
        yield name, letters.decode()


def read_records(path: Path) -> dict[str, str]:
    """By name, in upper case."""
    if path.suffix == ".2bit":
        return dict(two_bit_records(path.read_bytes()))
    text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
    records = (record.split("\n") for record in text.split(">")[1:])
    return {lines[0].split()[0]: "".join(lines[1:]).upper() for lines in records}


def read_sequences(path: Path) -> list[str]:
    return list(read_records(path).values())


def reverse_complement(letters: str) -> str:
    return letters[::-1].translate(str.maketrans("ACGT", "TGCA"))


def two_bit_record(letters: str) -> bytes:
    gaps = [gap.span() for gap in re.finditer("[^ACGT]+", letters)]
    head = [len(letters), len(gaps), *(start for start, _ in gaps), *(end - start for start, end in gaps), 0, 0]
    digits = re.sub("[^ACGT]", "T", letters + "T" * (-len(letters) % 4)).translate(str.maketrans("TCAG", "0123"))
    return struct.pack(f"<{len(head)}I", *head) + int(digits, 4).to_bytes(len(digits) // 4, "big")


def write_two_bit(path: Path, records: dict[str, str]) -> None:
    bodies = [two_bit_record(letters) for letters in records.values()]
    offsets = itertools.accumulate(map(len, bodies), initial=16 + sum(5 + len(name) for name in records))
    index = (
        bytes([len(name)]) + name.encode() + struct.pack("<I", at) for name, at in zip(records, offsets, strict=False)
    )
    path.write_bytes(b"".join([struct.pack("<4I", TWO_BIT_MAGIC, 0, len(records), 0), *index, *bodies]))
