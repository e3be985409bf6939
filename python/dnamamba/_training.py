"""The trainer runs as a process of its own, so its libtorch never meets the caller's."""

import os
import subprocess
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

import dnamamba_command
from dnamamba._checks import PathName, readable_file
from dnamamba._model import Model, load
from dnamamba._watching import logger

# By exit code. Any other is a RuntimeError.
FAILURES: dict[int, type[Exception]] = {2: ValueError, 75: TimeoutError, 137: MemoryError}
FILE_OPTIONS = {"table", "samples", "annotation", "labels", "signal", "reference", "holdout", "regions", "config"}
FOLDER_OPTIONS = {"model", "taxonomy", "genomes"}
# These take on or off. For a plain flag, False leaves it out.
ON_OFF_OPTIONS = {"copy_hints"}


def pretrain(
    genomes: PathName | Iterable[PathName], *, output: PathName, progress: bool = True, **options: Any
) -> Model:
    """Runs `dnamamba pretrain`, and opens the model that it leaves in `output`.

    options: the command's, with _ for -, such as `max_time="2h"` or `resume=True`. A list repeats an option.
    progress: print the trainer's log to stderr. Otherwise it goes to `logging`.

    Ctrl-C leaves a checkpoint. So does `stop_after`, which then raises TimeoutError. `resume=True` goes on from either.
    """
    return train("pretrain", genomes, output, progress, options)


def finetune(
    genomes: PathName | Iterable[PathName] = (),
    *,
    output: PathName,
    classes: Mapping[str, PathName] | None = None,
    progress: bool = True,
    **options: Any,
) -> Model:
    """Runs `dnamamba finetune` as `pretrain` does its command, such as `finetune(table="train.csv", output="mine")`.

    genomes: those whose bases have labels, for `annotation`, `labels` or `signal`; or a folder from NCBI's datasets.
    classes: a genome for each class's name.
    """
    if isinstance(genomes, str | os.PathLike) and os.path.isdir(os.path.expanduser(genomes)):
        options["genomes"], genomes = genomes, ()
    if classes:
        options["class"] = [f"{name}={os.fsdecode(readable_file(file))}" for name, file in classes.items()]
    return train("finetune", genomes, output, progress, options)


def words_of(options: Mapping[str, Any]) -> Iterator[str]:
    for name, given in options.items():
        option = "--" + name.replace("_", "-")
        for value in given if isinstance(given, list | tuple) else [given]:
            is_switch = isinstance(value, bool | np.bool_)
            if is_switch and name in ON_OFF_OPTIONS:
                yield f"{option}={'on' if value else 'off'}"
            elif is_switch or value is None:
                yield from [option] if value else []
            elif isinstance(value, Model):
                yield f"{option}={value.name}"
            elif name in FILE_OPTIONS or (name == "valid" and "=" not in str(value)):
                yield f"{option}={os.fsdecode(readable_file(value))}"
            else:
                yield f"{option}={os.path.expanduser(value) if name in FOLDER_OPTIONS else value}"


def train(
    command: str, genomes: PathName | Iterable[PathName], output: PathName, progress: bool, options: dict[str, Any]
) -> Model:
    if options.get("dry_run"):
        raise ValueError(f"dry_run makes no model; run `dnamamba {command} --dry-run`")
    files = [readable_file(file) for file in ([genomes] if isinstance(genomes, str | os.PathLike) else genomes)]
    folder = os.path.expanduser(output)
    with subprocess.Popen(
        [dnamamba_command.PROGRAM, command, *files, *words_of({**options, "output": folder})],
        env=dnamamba_command.environment(),
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        errors="backslashreplace",
    ) as trainer:
        try:
            last_line = relay(trainer.stderr or [], progress)
        except BaseException:
            # It may have had the Ctrl-C too, and a second SIGINT would end it without its checkpoint.
            trainer.terminate()
            relay(trainer.stderr or [], progress)
            raise
    if trainer.returncode != 0:
        message = last_line.removeprefix("error: ") if trainer.returncode > 0 else ""
        raise FAILURES.get(trainer.returncode, RuntimeError)(message or f"the trainer ended with {trainer.returncode}")
    return load(folder, device=options.get("device") or "auto")


def relay(log: Iterable[str], progress: bool) -> str:
    """Passes each line on, and returns the last."""
    line = ""
    for line in map(str.rstrip, log):
        if progress:
            print(line, file=sys.stderr, flush=True)
        elif line.startswith("warning: "):
            warnings.warn(line.removeprefix("warning: "), stacklevel=4)
        else:
            logger.info("%s", line)
    return line
