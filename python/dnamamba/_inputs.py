"""From what users give to what the native module takes."""

import os
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Protocol, SupportsBytes

from dnamamba._checks import LARGEST_COUNT, PathName, at_least, chosen, readable_file
from dnamamba.lib import _native

Sequences = PathName | bytes | SupportsBytes | Iterable[PathName | bytes | SupportsBytes] | Mapping[str, str | bytes]
"""A sequence or a file, several of either, or sequences by their ids. A `str` with a dot or a slash names a file."""


class Table(Protocol):
    def __getitem__(self, column: str, /) -> Any: ...


Variants = PathName | Table | Iterable[tuple[str, int, str, str]]
"""A VCF or BCF, a table with chrom, pos, ref and alt, or tuples of those four. Positions count from 1, as in a VCF."""

VARIANT_COLUMNS = ("chrom", "pos", "ref", "alt")


def names_file(item: object) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    # No path is longer, so a chromosome need not be searched.
    if len(item) > 4096:
        return False
    if "." in item or "/" in item:
        return True
    # "data" is also a sequence of IUPAC codes.
    if os.path.isfile(item):
        raise ValueError(f"{item!r} is a file, but could be bases; give './{item}' for the file, or bytes for bases")
    return False


def as_letters(item: object) -> object:
    return bytes(item) if isinstance(item, SupportsBytes | bytearray) else item


def request(
    sequences: Sequences, reference: PathName | None, strand: str, context: int | None, window: int | None = None
) -> _native.Request:
    at_least(0, context=context)
    at_least(1, window=window)
    ids: list[str] = []
    items: list[Any]
    if isinstance(sequences, Mapping):
        ids, items = [str(name) for name in sequences], list(sequences.values())
    elif isinstance(sequences, str | bytes | bytearray | os.PathLike | SupportsBytes):
        items = [sequences]
    elif hasattr(sequences, "columns"):
        raise TypeError("give the table's column of sequences, not the whole table")
    else:
        items = list(sequences)

    files: list[bytes] = []
    if items and not ids and names_file(items[0]):
        files, items = [readable_file(item) for item in items], []
    elif items and not isinstance(items[0], str | bytes):
        items = [as_letters(item) for item in items]
    genome = b"" if reference is None else readable_file(reference)
    return _native.make_request(files, items, ids, genome, chosen("strand", strand, _native.Strand), context, window)


def variant_rows(variants: Any) -> list[tuple[str, int, str, list[str]]]:
    if isinstance(variants, Mapping) or hasattr(variants, "columns"):
        names = {str(name).lower().lstrip("#"): name for name in getattr(variants, "columns", variants)}
        if missing := [name for name in VARIANT_COLUMNS if name not in names]:
            raise ValueError(f"the table of variants lacks the columns {', '.join(missing)}")
        variants = zip(*(variants[names[name]] for name in VARIANT_COLUMNS), strict=True)
    rows = []
    for number, row in enumerate(variants):
        if isinstance(row, str) or len(row) != len(VARIANT_COLUMNS):
            raise ValueError(f"variants: row {number}: give one file, a table, or a list of (chrom, pos, ref, alt)")
        chrom, pos, ref, alt = row
        if not (isinstance(ref, str) and isinstance(alt, str) and ref and all(alt.split(","))):
            raise ValueError(f"variants: row {number}: ref and alt must be alleles as a VCF has them")
        if not (isinstance(pos, Real) and 0 <= float(pos) <= LARGEST_COUNT and pos % 1 == 0):
            raise ValueError(f"variants: row {number}: pos must be a whole number, not {pos!r}")
        rows.append((str(chrom), int(float(pos)), ref, alt.split(",")))
    return rows
