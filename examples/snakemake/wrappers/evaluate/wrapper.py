"""Measure a model on labelled rows or on genomes."""

import shlex
import subprocess
from contextlib import nullcontext
from typing import Any

snakemake: Any = globals()["snakemake"]

genomes = snakemake.input.get("genomes", [])
genomes = [genomes] if isinstance(genomes, str) else genomes
command = ["dnamamba", "evaluate", "--output", snakemake.output.metrics, "--threads", snakemake.threads]
for name in ("model", "samples", "table", "reference"):
    if snakemake.input.get(name):
        command += ["--" + name, snakemake.input[name]]
if snakemake.output.get("confusion"):
    command += ["--confusion", snakemake.output.confusion]
if snakemake.params.get("classes"):
    for name, genome in zip(snakemake.params.classes, genomes, strict=True):
        command += ["--class", f"{name}={genome}"]
elif not snakemake.input.get("samples"):
    command += genomes
command += shlex.split(snakemake.params.get("extra", ""))
with open(snakemake.log[0], "w") if snakemake.log else nullcontext() as log:
    subprocess.run(list(map(str, command)), stdout=log, stderr=log, check=True)
