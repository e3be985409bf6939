"""Continue sequences with bases drawn from a model."""

import shlex
import subprocess
from contextlib import nullcontext
from typing import Any

snakemake: Any = globals()["snakemake"]

prompts = snakemake.input.get("prompts", [])
prompts = [prompts] if isinstance(prompts, str) else prompts
command = ["dnamamba", "generate", *prompts, "--output", snakemake.output[0], "--threads", snakemake.threads]
for name in ("model", "reference"):
    if snakemake.input.get(name):
        command += ["--" + name, snakemake.input[name]]
command += shlex.split(snakemake.params.get("extra", ""))
with open(snakemake.log[0], "w") if snakemake.log else nullcontext() as log:
    subprocess.run(list(map(str, command)), stdout=log, stderr=log, check=True)
