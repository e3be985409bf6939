"""Gives the example files of Debian's packages, without installing them."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def unpacked(*packages: str) -> Iterator[Path]:
    """Their usr/share/doc."""
    with tempfile.TemporaryDirectory() as work:
        subprocess.run(["apt-get", "download", *packages], cwd=work, check=True)
        for package in Path(work).glob("*.deb"):
            subprocess.run(["dpkg", "-x", package, work], check=True)
        yield Path(work, "usr/share/doc")
