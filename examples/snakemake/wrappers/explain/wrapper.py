"""Change each base in turn, to show what a model's answer rests on."""

import shlex
import subprocess
from contextlib import nullcontext
from typing import Any

snakemake: Any = globals()["snakemake"]

sequences = snakemake.input.sequences
sequences = [sequences] if isinstance(sequences, str) else sequences
command = ["dnamamba", "explain", *sequences, "--output", snakemake.output.scores, "--threads", snakemake.threads]
for name in ("model", "reference"):
    if snakemake.input.get(name):
        command += ["--" + name, snakemake.input[name]]
if snakemake.output.get("html"):
    command += ["--html", snakemake.output.html]
command += shlex.split(snakemake.params.get("extra", ""))
with open(snakemake.log[0], "w") if snakemake.log else nullcontext() as log:
    subprocess.run(list(map(str, command)), stdout=log, stderr=log, check=True)
