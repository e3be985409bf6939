#!/usr/bin/env bash
# Makes .deps/python, with what builds the Python module and the packages, or also what tests the module.
# Usage: install-python-tools.sh build|test
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(nanobind==3.1.0 py-rattler==0.30.0 auditwheel==6.8.2 patchelf==0.19.3.0 numpy==2.4.6)
# The tests import PyTorch from libtorch's folder, which lacks its typing-extensions and sympy.
[[ $1 == build ]] || packages+=(pytest==9.2.0 pandas==3.1.2 polars==2.2.0 pysam==0.24.1 nbclient==0.11.0 ipykernel==7.4.0
  typing-extensions==4.16.0 sympy==1.14.0)
[[ ! -e .deps/python/has-$1 || $(cat ".deps/python/has-$1") != "${packages[*]}" ]] || exit 0
[[ -e .deps/python ]] || python3 -m venv .deps/python
.deps/python/bin/pip install --quiet --disable-pip-version-check "${packages[@]}"
echo "${packages[*]}" >".deps/python/has-$1"
