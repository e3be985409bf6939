"""Passes on what a running job says: its notes to `logging`, its warnings to `warnings`, and its progress."""

import atexit
import logging
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable

from dnamamba.lib import _native

Progress = bool | Callable[[int], object]
"""True shows the bases that the model has read on stderr. A function is given that count many times a second."""

logger = logging.getLogger("dnamamba")
running: set["Watch"] = set()
exiting = threading.Event()
# A child has none of its parent's threads.
os.register_at_fork(after_in_child=running.clear)


@atexit.register
def end_calls() -> None:
    """A daemon thread that came back for the GIL while Python shuts down would abort the process."""
    exiting.set()
    while running:
        time.sleep(0.01)


class Watch:
    def __init__(self, progress: Progress = False) -> None:
        self.progress = progress
        self.start = self.shown = time.monotonic()
        self.bases = 0
        self.warnings: list[str] = []

    def __enter__(self) -> Callable[[int], None]:
        running.add(self)
        return self.poll

    def __exit__(self, *failure: object) -> None:
        running.discard(self)
        self.take_messages()
        if self.progress is True:
            self.show(end="\n")
        # Here, so that they name the user's own line.
        for message in self.warnings:
            warnings.warn(message, stacklevel=3)

    def poll(self, bases: int) -> None:
        if exiting.is_set() and threading.current_thread().daemon:
            raise SystemExit
        self.bases = bases
        self.take_messages()
        if callable(self.progress):
            self.progress(bases)
        elif self.progress and time.monotonic() - self.shown > 0.5:
            self.show(end="")

    def take_messages(self) -> None:
        for message, is_warning in _native.take_messages():
            if is_warning:
                self.warnings.append(message)
            else:
                logger.info("%s", message)

    def show(self, end: str) -> None:
        self.shown = time.monotonic()
        print(f"\r{self.bases:,} bases in {self.shown - self.start:.1f} s", end=end, file=sys.stderr, flush=True)
