import io
import os
import random
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import dnamamba

PROJECT = Path(__file__).parents[2]
EXAMPLES = PROJECT / "examples"
OUTSIDE = Path(os.environ.get("DNAMAMBA_TEST_DATA", PROJECT.parent / "shared"))


def random_dna(length, seed):
    return "".join(random.Random(seed).choices("ACGT", k=length))


def write_fasta(path, records):
    Path(path).write_text("".join(f">{name}\n{bases}\n" for name, bases in records.items()))
    return str(path)


def command(*words):
    run = subprocess.run([sys.executable, "-m", "dnamamba", *map(str, words)], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


def read_table(text):
    return pd.read_csv(io.StringIO(text), sep="\t", dtype={"id": str})


def assert_same_table(columns, expected):
    """To the digits that the command prints."""
    assert list(columns) == list(expected.columns)
    for name, values in columns.items():
        ours, theirs = ([None if pd.isna(value) else value for value in side] for side in (values, expected[name]))
        close = [pytest.approx(value, rel=1e-5, abs=1e-6) if isinstance(value, float) else value for value in theirs]
        assert ours == close, name


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def base():
    return dnamamba.load()


@pytest.fixture(scope="session")
def reads():
    return dnamamba.load("@reads-v2")


@pytest.fixture(scope="session")
def genes():
    return dnamamba.load("@genes-v1")
