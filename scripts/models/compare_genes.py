"""Counts the coding exons and whole genes that gene finders get exactly, on the plus strand.

Usage: compare_genes.py TRUTH FOUND..., each GTF or GFF3 with the stop codon inside the CDS. Of each true gene, the
transcript with the longest CDS counts.
"""

import gzip
import re
import sys
from collections import defaultdict
from pathlib import Path

Exon = tuple[str, int, int]
Gene = tuple[Exon, ...]


def read_genes(path: Path) -> set[Gene]:
    text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
    genes: dict[str, dict[str, list[Exon]]] = defaultdict(lambda: defaultdict(list))
    for row in (line.split("\t") for line in text.splitlines() if not line.startswith("#")):
        if len(row) < 9 or row[2] != "CDS" or row[6] != "+":
            continue
        attributes: dict[str, str] = dict(re.findall(r'(\w+)[ =]"?([^";]*)', row[8]))
        transcript = attributes.get("Parent") or attributes["transcript_id"]
        genes[row[0] + attributes.get("gene_id", transcript)][transcript].append((row[0], int(row[3]), int(row[4])))
    return {
        tuple(sorted(max(gene.values(), key=lambda exons: sum(end - start + 1 for _, start, end in exons))))
        for gene in genes.values()
    }


def measures(right: int, found: int, true: int) -> str:
    return f"{true}\t{right / found:.3f}\t{right / true:.3f}\t{2 * right / (found + true):.3f}"


def main(truth: Path, others: list[Path]) -> None:
    true_genes = read_genes(truth)
    true_exons = {exon for gene in true_genes for exon in gene}
    print("file\tof\ttrue\tprecision\trecall\tf1")
    for path in others:
        genes = read_genes(path)
        exons = {exon for gene in genes for exon in gene}
        print(path.name, "exons", measures(len(exons & true_exons), len(exons), len(true_exons)), sep="\t")
        print(path.name, "genes", measures(len(genes & true_genes), len(genes), len(true_genes)), sep="\t")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
