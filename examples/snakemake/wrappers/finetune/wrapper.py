"""Train a model on genomes of known classes, on a table of labels, or on an annotation."""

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
command = ["dnamamba", "finetune", "--output", unfinished, "--resume", "--threads", snakemake.threads]
per_base = ("annotation", "labels", "signal")
for name in ("model", "samples", "taxonomy", "table", "valid", "regions", "holdout", "reference", *per_base):
    if snakemake.input.get(name):
        command += ["--" + name, snakemake.input[name]]
if any(map(snakemake.input.get, per_base)):
    command += genomes
if snakemake.params.get("classes"):
    for name, genome in zip(snakemake.params.classes, genomes, strict=True):
        command += ["--class", f"{name}={genome}"]
command += shlex.split(snakemake.params.get("extra", ""))
with open(snakemake.log[0], "w") if snakemake.log else nullcontext() as log:
    subprocess.run(list(map(str, command)), stdout=log, stderr=log, check=True)
unfinished.rename(snakemake.output[0])
