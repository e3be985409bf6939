from typing import Any

import numpy as np

Columns = dict[str, Any]
"""A table by its columns, as `pandas.DataFrame` and `polars.DataFrame` take it."""

INTEGERS = {"length", "scored_bases", "start", "end", "offset", "phase", "pos"}
LISTS = {"id", "reason", "label", "taxid", "best_label", "foreign", "class", "strand", "gene", "lacks"}
VARIANT_LISTS = {"chrom", "ref", "alt", "change", "change_pos", "change_strand"}


def typed(columns: Columns) -> Columns:
    """The native module learns a column's type from its cells, so a table without rows comes as lists."""
    for name, values in columns.items():
        if len(values) == 0 and name not in LISTS | VARIANT_LISTS:
            columns[name] = np.empty(0, np.int64 if name in INTEGERS else np.float64)
    return columns
