"""Writes the made-up genomes, reads and tables of examples/data.

Each genome is an order-2 Markov chain. Alpha's and beta's are related, so some of their reads get only their genus.
Reads are fresh draws from the chains, and each name starts with its true class.
"""

import gzip
import itertools
import random
import sys
from pathlib import Path

Chain = dict[str, list[float]]
random.seed(1)


def vary(chain: Chain, spread: float) -> Chain:
    return {context: [weight * random.lognormvariate(0, spread) for weight in row] for context, row in chain.items()}


def draw(chain: Chain, length: int) -> str:
    bases = "AC"
    for _ in range(length):
        bases += random.choices("ACGT", chain[bases[-2:]])[0]
    return bases[2:]


def write(name: str, text: str) -> None:
    (Path(sys.argv[1]) / name).write_bytes(gzip.compress(text.encode(), mtime=0))


def fastq(reads: list[tuple[str, str]]) -> str:
    return "".join(f"@{name}\n{bases}\n+\n{'I' * len(bases)}\n" for name, bases in reads)


even = {"".join(context): [1.0] * 4 for context in itertools.product("ACGT", repeat=2)}
genus = vary(even, 0.8)
chains = {"alpha": vary(genus, 0.45), "beta": vary(genus, 0.45), "gamma": vary(even, 0.8)}
for species, model in chains.items():
    contigs = {"chr1": 100_000, "chr2": 20_000}
    write(f"{species}.fa.gz", "".join(f">{name}\n{draw(model, size)}\n" for name, size in contigs.items()))

(Path(sys.argv[1]) / "donor.fa").write_text(">made_up_donor\nGCTGACCTGGAGAAGCTCAAGGTAAGTATCTGGGCTTGGGTT\n")

soil = ["alpha"] * 60 + ["beta"] * 20 + ["gamma"] * 20
write("soil.fq.gz", fastq([(f"{name}_{i}", draw(chains[name], 150)) for i, name in enumerate(soil)]))
water = [(f"{name}_{i}", draw(chains[name], 400)) for i, name in enumerate(["beta"] * 15 + ["gamma"] * 45)]
write("water_1.fq.gz", fastq([(name, bases[:100]) for name, bases in water]))
complement = str.maketrans("ACGT", "TGCA")
write("water_2.fq.gz", fastq([(name, bases[::-1][:100].translate(complement)) for name, bases in water]))

# Every second row has a TATA box, anywhere and on either strand.
for table, rows in {"boxes": 400, "more-boxes": 100}.items():
    lines = ["sequence,label\n"]
    for row in range(rows):
        bases, at = draw(even, 32), random.randrange(25)
        if row % 2 == 0:
            bases = bases[:at] + random.choice(["TATAAAAG", "CTTTTATA"]) + bases[at + 8 :]
        lines.append(f"{bases},{'tata' if row % 2 == 0 else 'none'}\n")
    (Path(sys.argv[1]) / f"{table}.csv").write_text("".join(lines))
