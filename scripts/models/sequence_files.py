"""Reads the sequences of FASTA and 2bit files."""

import gzip
import struct
from collections.abc import Iterator
from pathlib import Path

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


def read_sequences(path: Path) -> list[str]:
    """In upper case."""
    if path.suffix == ".2bit":
        return [letters for _, letters in two_bit_records(path.read_bytes())]
    text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
    return ["".join(record.split("\n")[1:]).upper() for record in text.split(">")[1:]]
