"""The `dnamamba` command of a wheel. It stands outside the package, whose imports would slow every start."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

PROGRAM = Path(__file__).parent / "dnamamba/bin/dnamamba"
# libtorch's C++ interface changes with each minor version.
TORCH_VERSION = "2.11"


def environment() -> dict[str, str]:
    """This process's environment, with the way to PyTorch's libraries or the reason that there is none."""
    spec = find_spec("torch")
    packages = Path(spec.origin).parent.parent if spec and spec.origin else None
    if packages is None or not any(packages.glob(f"torch-{TORCH_VERSION}.*.dist-info")):
        lack = f"PyTorch {TORCH_VERSION} from pip, which this Python lacks; run pip install 'dnamamba[train]'"
        return {**os.environ, "DNAMAMBA_TRAINING_LACKS": lack}
    folders = [str(packages / "torch/lib"), str(packages / "nvidia/cu13/lib"), os.environ.get("LD_LIBRARY_PATH")]
    return {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))}


def main() -> None:
    os.execve(PROGRAM, [str(PROGRAM), *sys.argv[1:]], environment())
