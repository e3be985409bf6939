"""The manual's commands give what it shows, and its links lead somewhere."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from conftest import EXAMPLES, PROJECT
from nbclient import NotebookClient

import dnamamba

PAGES = [*PROJECT.glob("*.md"), *PROJECT.glob("docs/**/*.md"), EXAMPLES / "README.md"]
NUMBER = re.compile(r"\d+(?:\.\d+)?")


def outline(text):
    return "".join(" ".join(line.split()) + "\n" for line in text.splitlines())


def assert_shows(shown, printed):
    """`...` is any text. Other processors round differently, so numbers need only be close."""
    parts = re.split(r"\.\.\.\n?", outline(shown))
    pattern = "(?s:.*?)".join(f"({NUMBER.pattern})".join(map(re.escape, NUMBER.split(part))) for part in parts)
    found = re.fullmatch(pattern, outline(printed))
    assert found, printed
    for ours, theirs in zip(found.groups(), NUMBER.findall("\n".join(parts)), strict=True):
        assert float(ours) == pytest.approx(float(theirs), rel=0.05, abs=0.01 if "." in theirs else 1), printed


def run_commands(page):
    commands = re.findall(r"^    \$ (.*)\n((?:    (?!\$).*\n)*)", (PROJECT / page).read_text(), re.MULTILINE)
    assert commands
    path = f"{Path(dnamamba.__file__).parent / 'bin'}:{os.environ['PATH']}"
    for line, shown in commands:
        run = subprocess.run(
            ["bash", "-c", line], env={"PATH": path}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert run.returncode == 0, run.stdout
        assert_shows(shown, run.stdout)


def test_the_tutorial():
    shutil.copytree(EXAMPLES, ".", dirs_exist_ok=True)
    run_commands("docs/tutorial.md")


@pytest.mark.parametrize(
    "page",
    ["README.md", "docs/classify.md", *(f"docs/guides/{job}.md" for job in ("sample", "host", "assembly", "variants"))],
)
def test_a_page_that_uses_the_examples(page):
    os.symlink(EXAMPLES, "examples")
    run_commands(page)


def test_the_python_page():
    os.chdir(EXAMPLES)
    failed, tried = doctest.testfile(str(PROJECT / "docs/python.md"), module_relative=False)
    assert failed == 0 and tried > 0


def test_the_notebook(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    notebook = nbformat.read(EXAMPLES / "notebook.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": EXAMPLES}}).execute()
    outputs = str([cell.get("outputs") for cell in notebook.cells])
    for text in ("Plasmodium falciparum", "100% have a neighbour", "donor_lost"):
        assert text in outputs


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert not broken
