import io
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import EXAMPLES, command

import dnamamba
from dnamamba._training import FILE_OPTIONS, FOLDER_OPTIONS, ON_OFF_OPTIONS, words_of

ALPHA, GAMMA = EXAMPLES / "data/alpha.fa.gz", EXAMPLES / "data/gamma.fa.gz"
TINY = {"layers": 1, "width": 16, "length": 64, "batch_tokens": 1024}


def test_pretrain_gives_the_commands_weights_even_if_it_is_stopped():
    words = "--layers 1 --width 16 --length 64 --batch-tokens 1024 --tokens 20k -o whole"
    command("pretrain", ALPHA, *words.split())
    with pytest.raises(TimeoutError):
        dnamamba.pretrain(ALPHA, output="parts", tokens="20k", stop_after="0.001s", **TINY)
    model = dnamamba.pretrain([ALPHA], output=Path("parts"), tokens=20_000, resume=True, seed=0, lr=None, **TINY)
    assert Path("parts/model.safetensors").read_bytes() == Path("whole/model.safetensors").read_bytes()
    assert model.width == 16


def test_finetune_goes_on_from_a_model_and_is_silent_if_asked(capfd):
    base = dnamamba.pretrain(ALPHA, output="base", tokens="20k", progress=False, **TINY)
    os.mkdir("elsewhere")
    os.chdir("elsewhere")
    classes = {"alpha": ALPHA, "gamma": GAMMA}
    model = dnamamba.finetune(classes=classes, model=base, output="two", tokens="100k", lr=0.02, progress=False)
    assert capfd.readouterr().err == ""
    assert model.classify([ALPHA, GAMMA], confidence=0)["label"] == ["alpha", "alpha", "gamma", "gamma"]


def test_false_turns_off_an_option_that_may_default_to_on():
    assert list(words_of({"copy_hints": False, "resume": False})) == ["--copy-hints=off"]
    assert list(words_of({"copy_hints": True, "resume": True})) == ["--copy-hints=on", "--resume"]


def test_the_kinds_of_options_are_those_of_the_commands():
    usage = command("pretrain", "--help") + command("finetune", "--help")

    def taking(values):
        return {name.replace("-", "_") for name in re.findall(rf"^ +(?:-\w,)?--([\w-]+) (?:{values}) ", usage, re.M)}

    assert taking("FILE|BED|FASTA|SHEET|BIGWIG") == FILE_OPTIONS
    assert taking("DIR|MODEL") - {"output"} == FOLDER_OPTIONS
    assert taking("WHEN") == ON_OFF_OPTIONS


def test_a_folder_of_genomes_goes_to_the_option_of_that_name():
    os.mkdir("download")
    with pytest.raises(RuntimeError, match=r"assembly_data_report\.jsonl"):
        dnamamba.finetune("download", output="m")


def test_failures_carry_the_trainers_message():
    with pytest.raises(ValueError, match="--no-such"):
        dnamamba.pretrain(ALPHA, output="m", no_such=1)
    with pytest.raises(FileNotFoundError):
        dnamamba.finetune(table="absent.csv", output="m")
    Path("blank.fa").write_text(">a\nNNNN\n")
    with pytest.raises(RuntimeError, match="holds no A, C, G or T"):
        dnamamba.pretrain("blank.fa", output="m")


def test_ctrl_c_leaves_a_checkpoint(monkeypatch):
    class Impatient(io.StringIO):
        def write(self, text):
            super().write(text)
            if text.startswith("step") and self.getvalue().count("\nstep") == 1:
                os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(sys, "stderr", Impatient())
    with pytest.raises(KeyboardInterrupt):
        dnamamba.pretrain(ALPHA, output="m", tokens="4M", **TINY)
    assert list(Path("m/checkpoints").glob("step-*")) and not Path("m/dnamamba.json").exists()


def test_without_torch_it_says_what_to_install():
    only_ours = {**os.environ, "PYTHONPATH": str(Path(dnamamba.__file__).parents[1])}
    run = subprocess.run([sys.executable, "-m", "dnamamba", "pretrain", ALPHA], env=only_ours, capture_output=True)
    assert run.returncode == 1 and b"pip install 'dnamamba[train]'" in run.stderr
