"""Give each record, window, region or base a vector."""

import shlex
import subprocess
from contextlib import nullcontext
from typing import Any

snakemake: Any = globals()["snakemake"]

sequences = snakemake.input.get("sequences", [])
sequences = [sequences] if isinstance(sequences, str) else sequences
command = ["dnamamba", "embed", *sequences, "--output", snakemake.output.vectors, "--threads", snakemake.threads]
for name in ("model", "regions", "reference"):
    if snakemake.input.get(name):
        command += ["--" + name, snakemake.input[name]]
if snakemake.output.get("index"):
    command += ["--index", snakemake.output["index"]]
if snakemake.params.get("shard"):
    command += ["--shard", snakemake.params.shard]
command += shlex.split(snakemake.params.get("extra", ""))
with open(snakemake.log[0], "w") if snakemake.log else nullcontext() as log:
    subprocess.run(list(map(str, command)), stdout=log, stderr=log, check=True)
