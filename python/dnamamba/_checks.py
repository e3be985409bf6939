"""Checks of the arguments that the native module takes on trust."""

import errno
import operator
import os
from enum import Enum
from typing import TypeVar

Choice = TypeVar("Choice", bound=Enum)
PathName = str | os.PathLike[str]
# As for the commands, so that no sum of counts overflows.
LARGEST_COUNT = 2**53


def chosen(name: str, value: str, choices: type[Choice]) -> Choice:
    if value not in choices.__members__:
        raise ValueError(f"{name} must be one of {', '.join(choices.__members__)}, not {value!r}")
    return choices[value]


def at_least(least: int, **counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and not least <= operator.index(count) <= LARGEST_COUNT:
            raise ValueError(f"{name} must be at least {least} and at most 2^53, not {count}")


def check_confidence(confidence: float | None) -> None:
    if confidence is not None and not 0 <= confidence <= 1:
        raise ValueError(f"confidence must be from 0 to 1, not {confidence}")


def absolute(path: PathName) -> str:
    """Unlike abspath, it leaves `..` alone, which after a link leads elsewhere."""
    return os.path.join(os.getcwd(), os.path.expanduser(path))


def readable_file(path: PathName) -> bytes:
    """Raises what `open` would, but opens nothing, since a pipe can be read only once."""
    name = absolute(path)
    os.stat(name)
    if os.path.isdir(name) or not os.access(name, os.R_OK):
        code = errno.EISDIR if os.path.isdir(name) else errno.EACCES
        raise OSError(code, os.strerror(code), name)
    return os.fsencode(name)
