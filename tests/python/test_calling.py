"""What calls take, how they fail, and how they share a process."""

import logging
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import EXAMPLES, PROJECT, random_dna, write_fasta

import dnamamba

TWO = ["GATTACA", "CATTAGGA"]


class Seq:
    """As Biopython's, which gives letters when it is iterated."""

    def __init__(self, letters):
        self.letters = letters

    def __iter__(self):
        return iter(self.letters)

    def __bytes__(self):
        return self.letters.encode()


def test_every_form_of_input_gives_the_same(base):
    expected = base.embed(TWO)
    assert expected.shape == (2, base.width)
    files = [write_fasta(f"{i}.fa", {"x": bases}) for i, bases in enumerate(TWO)]
    as_bytes = [bases.encode() for bases in TWO]
    forms = [tuple(TWO), iter(TWO), as_bytes, np.array(TWO), np.array(as_bytes), pd.Series(TWO, index=[5, 2])]
    for given in (*forms, pl.Series(TWO), map(Seq, TWO), files, map(Path, files), ["gauuaca", "CATT\r\nAGGA\n"]):
        np.testing.assert_array_equal(base.embed(given), expected)
    for given in (TWO[0], as_bytes[0], bytearray(as_bytes[0]), Seq(TWO[0]), files[0], Path(files[0])):
        np.testing.assert_allclose(base.embed(given), expected[:1], atol=1e-5)
    assert base.embed([]).shape == (0, base.width)
    assert pd.DataFrame(base.score([])).shape == (0, 6)


def test_a_table_without_rows_has_the_types_of_one_with_them(base, reads, genes):
    def types(columns):
        return {name: getattr(values, "dtype", list) for name, values in columns.items()}

    for call in (
        base.score,
        lambda given: base.embed(given, index=True)[1],
        lambda given: reads.classify(given, probabilities=1, window=100),
        lambda given: genes.annotate(given, sites=np.True_, confidence=0),
        lambda given: genes.explain(given).rows,
        lambda given: genes.score_variants({"1": "ACGT"}, [("1", 1.0, "A", "C") for _ in given]),
    ):
        assert types(call([])) == types(call(TWO))
    exons = genes.annotate("ACGT")
    assert (exons["score"] > 0.5).shape == (exons["phase"] + 1).shape == (0,)


def test_a_path_is_the_file_that_open_would_read(base):
    Path("x/sub").mkdir(parents=True)
    os.symlink("x/sub", "link")
    write_fasta("x/s.fa", {"right": "A"})
    write_fasta("s.fa", {"wrong": "A"})
    assert base.score("link/../s.fa")["id"] == ["right"]


def test_a_loaded_model_outlives_its_folder(base):
    shutil.copytree(PROJECT / "share/dnamamba/models/base-v2", "mine")
    model = dnamamba.load("mine")
    shutil.rmtree("mine")
    asked = {"1": random_dna(50, 1) + "A"}, [("1", 51, "A", "C")]
    assert model.score_variants(*asked)["llr"] == base.score_variants(*asked)["llr"]


def test_ids_stay_as_they_were_given(base):
    assert base.score(TWO)["id"] == ["0", "1"]
    assert base.score({"=1+1": "A", "NA": "A", "é\t": "A"})["id"] == ["=1+1", "NA", "é\t"]
    Path("latin.fa").write_bytes(b">caf\xe9\nACGT\n")
    assert base.score("latin.fa")["id"] == ["caf\\xe9"]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda model: model.embed(["ACGT", "AC7T"]), ValueError, "sequence '1', index 2"),
        (lambda model: model.embed(["ACGT", None]), TypeError, "not NoneType"),
        (lambda model: model.embed([7]), TypeError, "not int"),
        (lambda model: model.embed(pd.DataFrame({"a": TWO})), TypeError, "not the whole table"),
        (lambda model: model.embed("absent.fa"), FileNotFoundError, "absent.fa"),
        (lambda model: model.embed(Path()), IsADirectoryError, "directory"),
        (lambda model: model.embed("data"), ValueError, "is a file, but could be bases"),
        (lambda model: model.embed("./data"), ValueError, "data"),
        (lambda model: model.embed(TWO, window=0), ValueError, "window must be at least 1"),
        (lambda model: model.score(TWO, context=sys.maxsize), ValueError, r"at most 2\^53"),
        (lambda model: model.embed(["A", "\udc80"]), ValueError, "surrogate"),
        (lambda model: model.score_variants({"1": "ACGT"}, ("1", 1, "A", "C")), ValueError, "a list of"),
        (lambda model: model.score_variants({"1": "ACGT"}, [("1", 1.5, "A", "C")]), ValueError, "row 0: pos"),
        (lambda model: model.embed(TWO, layer=99), ValueError, "from 0 to 12"),
        (lambda model: model.embed(TWO, strand="minus"), ValueError, "auto, forward, both"),
        (lambda model: model.classify(TWO), ValueError, "cannot classify"),
        (lambda model: model.classify(TWO, paired=True), ValueError, "two files"),
        (lambda model: model.tracks(TWO), ValueError, "cannot annotate"),
        (lambda model: model.generate(length=2**40), ValueError, "at most 256Mi"),
        (lambda model: model.generate(temperature=float("nan")), ValueError, "temperature"),
        (lambda model: model.score_variants({"1": "ACGT"}, [("1", 1, "A", "")]), ValueError, "row 0"),
        (lambda model: model.score_variants({"1": "ACGT"}, {"chrom": ["1"]}), ValueError, "lacks the columns pos"),
        (lambda model: dnamamba.load("absent"), FileNotFoundError, "absent"),
        (lambda model: dnamamba.load("@absent"), ValueError, "@base-v2"),
        (lambda model: dnamamba.load(device="gpu"), ValueError, "auto, cpu, cuda"),
        (lambda model: dnamamba.load(PROJECT / "tests/format-1/hybrid"), ValueError, "cannot run layers of attention"),
    ],
)
def test_a_failure_is_a_usual_exception_and_leaves_the_model_usable(base, call, error, message):
    Path("data").write_text("@read\nACGT\n+\nII")
    with pytest.raises(error, match=message):
        call(base)
    assert np.isfinite(base.embed(TWO)).all()


def test_warnings_notes_and_progress_reach_python(base, caplog, capfd):
    Path("empty.fa").touch()
    with pytest.warns(UserWarning, match="holds no sequences") as caught, caplog.at_level(logging.INFO, "dnamamba"):
        base.score("empty.fa")
    assert caught[0].filename == __file__
    assert "running on" in caplog.text
    assert capfd.readouterr() == ("", "")
    counts = []
    base.score(TWO, progress=counts.append)
    assert counts[-1] == 15
    base.score(TWO, progress=True)
    assert "15 bases" in capfd.readouterr().err


# Each would take a CPU hours, and only a thread that runs meanwhile can send the signal.
@pytest.mark.parametrize(
    "call",
    [
        lambda base, genes, **more: base.embed("ACGT" * 50_000_000, **more),
        lambda base, genes, **more: base.generate(length=200_000_000, **more),
        lambda base, genes, **more: genes.annotate("ACGT" * 50_000_000, **more),
        lambda base, genes, **more: genes.explain([random_dna(4000, 1)] * 100, **more),
    ],
)
def test_other_threads_run_during_a_call_and_ctrl_c_ends_it(base, genes, call):
    started = threading.Event()
    threading.Thread(target=lambda: started.wait() and os.kill(os.getpid(), signal.SIGINT), daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        call(base, genes, progress=lambda bases: bases > 0 and started.set())
    assert np.isfinite(base.embed(TWO)).all() and np.isfinite(genes.embed(TWO)).all()


def test_a_call_that_waits_for_its_turn_can_be_ended_and_python_can_exit_during_one():
    script = """
import threading, dnamamba
model, started = dnamamba.load(), threading.Event()
long = lambda: model.generate(length=200_000_000, progress=lambda bases: bases > 0 and started.set())
threading.Thread(target=long, daemon=True).start()
started.wait()
try:
    model.embed("ACGT", progress=lambda bases: 1 / 0)
except ZeroDivisionError:
    print("ended")
"""
    assert subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.PIPE).stdout == b"ended\n"


def test_threads_may_share_a_model(base):
    batches = [[random_dna(200, seed)] for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(base.embed, batches)), list(map(base.embed, batches)))


@pytest.mark.parametrize("imports", ["torch, pysam, dnamamba", "dnamamba, pysam, torch"])
def test_it_leaves_torch_and_pysam_as_they_were(imports):
    script = f"""
import ctypes, {imports}
torch.set_num_threads(2)
with pysam.AlignmentFile("{EXAMPLES}/reads.bam", check_sq=False) as bam:
    with pysam.AlignmentFile("reads.cram", "wc", template=bam) as cram:
        for read in bam:
            cram.write(read)
model = dnamamba.load("@reads-v2", threads=1)
assert model.classify("reads.cram")["label"] == model.classify("{EXAMPLES}/reads.bam")["label"]
vectors = torch.from_numpy(model.embed("reads.cram"))
assert (vectors @ vectors.T).shape == (200, 200) and torch.get_num_threads() == 2
assert pysam.view("-c", "reads.cram") == "200\\n"
getenv = ctypes.CDLL(None).getenv
getenv.restype = ctypes.c_char_p
assert getenv(b"REF_PATH") == b"mine/%s"
"""
    subprocess.run([sys.executable, "-c", script], check=True, env={**os.environ, "REF_PATH": "mine/%s"})
