"""Compares embeddings with tetranucleotide frequencies at telling the contigs of unseen genera apart.

Usage: compare_embeddings.py TRAIN GENERA MODEL..., with the folders that gather_prokaryotes.py makes. It needs
scikit-learn. TRAIN is only for fitting the linear map.
"""

import importlib
import itertools
import statistics
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sequence_files import read_sequences, reverse_complement

numpy = importlib.import_module("numpy")
cluster = importlib.import_module("sklearn.cluster")
discriminants = importlib.import_module("sklearn.discriminant_analysis")
metrics = importlib.import_module("sklearn.metrics")

LENGTHS = (1000, 5000)
STRETCH, MOST_STRETCHES, STEP = 10_000, 32, 1000
WORDS = sorted({min(word, reverse_complement(word)) for word in map("".join, itertools.product("ACGT", repeat=4))})
LINEAR_DIMENSIONS = 64
CLUSTERINGS = 10

Matrix = Any


@dataclass(frozen=True)
class Contig:
    genome: str
    stretch: str
    bases: str


def cut_contigs(files: list[Path], length: int) -> list[Contig]:
    """Those of one stretch lie close together, and may overlap."""
    contigs = []
    for file in files:
        stretches = [row[at : at + STRETCH] for row in read_sequences(file) for at in range(0, len(row), STRETCH)]
        count = min(len(stretches), MOST_STRETCHES)
        for index in range(count):
            bases = stretches[index * len(stretches) // count]
            starts = range(0, len(bases) - length + 1, STEP)
            contigs += [Contig(file.stem, f"{file.stem}.{index}", bases[at : at + length]) for at in starts]
    return contigs


def tetranucleotides(contigs: list[Contig]) -> Matrix:
    """The roots of their frequencies on both strands, which evens out the noise of counting."""
    rows = []
    for contig in contigs:
        both = f"{contig.bases}N{reverse_complement(contig.bases)}"
        counts = Counter(both[start : start + 4] for start in range(len(both) - 3))
        rows.append([counts[word] / len(both) for word in WORDS])
    return numpy.sqrt(rows)


def embeddings(model: str, contigs: list[Contig]) -> Matrix:
    fasta = "".join(f">contig\n{contig.bases}\n" for contig in contigs)
    command = ["dnamamba", "embed", "-", "-m", model, "--quiet"]
    table = subprocess.run(command, input=fasta, text=True, check=True, stdout=subprocess.PIPE).stdout
    return numpy.array([line.split("\t")[3:-1] for line in table.splitlines()[1:]], dtype=float)


def measure(contigs: list[Contig], vectors: Matrix) -> tuple[float, float]:
    """The percent whose nearest neighbour from another stretch is of another genome, and the mean ARI of k-means."""
    genomes = numpy.array([contig.genome for contig in contigs])
    stretches = numpy.array([contig.stretch for contig in contigs])
    distances = metrics.pairwise_distances(vectors)
    distances[stretches[:, None] == stretches] = numpy.inf
    clusterings = (cluster.KMeans(len(set(genomes)), n_init=10, random_state=seed) for seed in range(CLUSTERINGS))
    agreement = statistics.fmean(metrics.adjusted_rand_score(genomes, way.fit_predict(vectors)) for way in clusterings)
    return 100 * (genomes[distances.argmin(1)] != genomes).mean(), agreement


def unit(vectors: Matrix) -> Matrix:
    return vectors / numpy.linalg.norm(vectors, axis=1, keepdims=True)


def report(name: str, contigs: list[Contig], vectors: Matrix) -> None:
    centred = vectors - vectors.mean(0)
    scalings = {"cosine": unit(vectors), "standardised": unit(centred / (centred.std(0) + 1e-12))}
    for scaling, scaled in scalings.items():
        errors, agreement = measure(contigs, scaled)
        print(len(contigs[0].bases), len(contigs), name, scaling, f"{errors:.2f}", f"{agreement:.3f}", sep="\t")


def main(train: Path, genera: Path, models: list[str]) -> None:
    known = cut_contigs(sorted(file for file in train.iterdir() if not file.name.startswith("genes_of_")), LENGTHS[0])
    linear = discriminants.LinearDiscriminantAnalysis(n_components=LINEAR_DIMENSIONS)
    linear.fit(tetranucleotides(known), [contig.genome for contig in known])
    print("length", "contigs", "method", "distance", "errors_percent", "ari", sep="\t")
    for length in LENGTHS:
        contigs = cut_contigs(sorted(genera.iterdir()), length)
        counted = tetranucleotides(contigs)
        report("tetranucleotides", contigs, counted)
        report("linear map", contigs, linear.transform(counted))
        for model in models:
            report(model, contigs, embeddings(model, contigs))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
