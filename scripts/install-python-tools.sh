#!/usr/bin/env bash
# Makes .deps/python, with what builds the Python module and the packages, or also what tests the module.
# Usage: install-python-tools.sh build|test
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(nanobind==3.1.0 py-rattler==0.30.0 auditwheel==6.8.2 patchelf numpy)
# libtorch's folder has PyTorch itself, but not these two, without which it cannot be imported.
[[ $1 == build ]] || packages+=(pytest pandas polars pysam nbclient ipykernel typing-extensions sympy)
[[ ! -e .deps/python/has-$1 || $(cat ".deps/python/has-$1") != "${packages[*]}" ]] || exit 0
[[ -e .deps/python ]] || python3 -m venv .deps/python
.deps/python/bin/pip install --quiet --disable-pip-version-check "${packages[@]}"
echo "${packages[*]}" >".deps/python/has-$1"
