"""Train a model to predict the bases of a genome."""

import shlex
import subprocess
from contextlib import nullcontext
from pathlib import Path
from typing import Any

snakemake: Any = globals()["snakemake"]

genomes = snakemake.input.get("genomes", [])
genomes = [genomes] if isinstance(genomes, str) else genomes
# Snakemake deletes a failed job's outputs, so checkpoints wait under another name.
unfinished = Path(snakemake.output[0] + ".unfinished")
command = ["dnamamba", "pretrain", *genomes, "--output", unfinished, "--resume", "--threads", snakemake.threads]
for name in ("model", "regions", "holdout", "reference"):
    if snakemake.input.get(name):
        command += ["--" + name, snakemake.input[name]]
command += shlex.split(snakemake.params.get("extra", ""))
with open(snakemake.log[0], "w") if snakemake.log else nullcontext() as log:
    subprocess.run(list(map(str, command)), stdout=log, stderr=log, check=True)
unfinished.rename(snakemake.output[0])
