"""Give each read, pair or contig a taxon."""

import shlex
import subprocess
from contextlib import nullcontext
from typing import Any

snakemake: Any = globals()["snakemake"]

reads = snakemake.input.get("reads", [])
reads = [reads] if isinstance(reads, str) else reads
command = ["dnamamba", "classify", *reads, "--output", snakemake.output.calls, "--threads", snakemake.threads]
for name in ("model", "reference"):
    if snakemake.input.get(name):
        command += ["--" + name, snakemake.input[name]]
for name in ("report", "html", "abundance", "foreign", "reads_out", "reads_out2", "singles_out"):
    if snakemake.output.get(name):
        command += ["--" + name.replace("_", "-"), snakemake.output[name]]
if snakemake.params.get("paired"):
    command.append("--paired")
if snakemake.params.get("shard"):
    command += ["--shard", snakemake.params.shard]
command += shlex.split(snakemake.params.get("extra", ""))
with open(snakemake.log[0], "w") if snakemake.log else nullcontext() as log:
    subprocess.run(list(map(str, command)), stdout=log, stderr=log, check=True)
