"""Gives the AUROC of DNAMAMBA_EFFECT for damaging SNVs against the rest, by kind of variant.

Usage: rank_variants.py SCORED.vcf [GENOME.2bit GENES.gtf.gz]. A damaging one has LABEL=P or CLASS=LOF. Its kind is
the VCF's EFFECT, or else is read from the genes of the plus strand.
"""

import bisect
import itertools
import sys
from collections import defaultdict
from pathlib import Path

from compare_genes import Gene, read_genes
from sequence_files import two_bit_records

CODONS = ("".join(bases) for bases in itertools.product("TCAG", repeat=3))
AMINO_ACIDS = dict(zip(CODONS, "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG", strict=True))

Case = tuple[float, bool]


def kind_of(position: int, alt: str, gene: Gene, letters: str) -> str:
    coding = [at for _, start, end in gene for at in range(start, end + 1)]
    index = bisect.bisect_left(coding, position)
    if coding[index : index + 1] == [position]:
        codon = coding[index - index % 3 :][:3]
        before = AMINO_ACIDS.get("".join(letters[at - 1] for at in codon))
        after = AMINO_ACIDS.get("".join(alt if at == position else letters[at - 1] for at in codon))
        return "Synonymous" if before == after else "Nonsense" if after == "*" else "Missense"
    if 0 < index < len(coding) and min(position - coding[index - 1], coding[index] - position) <= 2:
        return "Canonical_splice"
    return "Noncoding"


def auroc(cases: list[Case]) -> str:
    others = sorted(score for score, damages in cases if not damages)
    wins = [bisect.bisect_left(others, score) + bisect.bisect_right(others, score) for score, is_bad in cases if is_bad]
    return f"{sum(wins) / (2 * len(wins) * len(others)):.3f}" if wins and others else "NA"


def share_called(cases: list[Case], damaging: bool) -> str:
    calls = [score >= 0.5 for score, damages in cases if damages == damaging]
    return f"{sum(calls) / len(calls):.3f}" if calls else "NA"


def main(scored: Path, annotation: list[Path]) -> None:
    letters = dict(two_bit_records(annotation[0].read_bytes())) if annotation else {}
    genes = {gene[0][0]: gene for gene in sorted(read_genes(annotation[1]), key=len)} if annotation else {}
    kinds: dict[str, list[Case]] = defaultdict(list)
    for row in (line.split("\t") for line in scored.read_text().splitlines() if not line.startswith("#")):
        info = dict(field.split("=", 1) for field in row[7].split(";"))
        kind = info.get("EFFECT") or kind_of(int(row[1]), row[4], genes.get(row[0], ()), letters[row[0]])
        case = float(info["DNAMAMBA_EFFECT"]), info.get("LABEL") == "P" or info.get("CLASS") == "LOF"
        for group in ["All", kind] + ([] if kind in ("Missense", "Nonsense") else ["Neither_missense_nor_nonsense"]):
            kinds[group].append(case)
    print("kind\tvariants\tdamaging\tauroc\tdamaging_at_0.5\tothers_at_0.5")
    for kind, cases in sorted(kinds.items()):
        counts = len(cases), sum(damages for _, damages in cases)
        print(kind, *counts, auroc(cases), share_called(cases, True), share_called(cases, False), sep="\t")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]])
