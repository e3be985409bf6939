#!/usr/bin/env bash
# Checks the format and the lint of all code, tests too.
# Usage: lint.sh BUILD_DIR JOBS
set -euo pipefail
cd "$(dirname "$0")/.."
build=$1
jobs=$2

tracked() { git ls-files -co --exclude-standard "$@"; }

tools=.deps/lint
if [[ ! -x $tools/bin/mypy ]]; then
  python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check ruff==0.14.0 mypy==1.18.2
fi
tracked '*.py' '*.pyi' '*.ipynb' | xargs "$tools/bin/ruff" format --check
tracked '*.py' '*.pyi' '*.ipynb' | xargs "$tools/bin/ruff" check
tracked '*.py' ':!*/wrapper.py' ':!tests' | xargs "$tools/bin/mypy" --strict --python-executable .deps/python/bin/python
# The wrappers all have one file name, so mypy must tell them apart by their folders.
tracked '*/wrapper.py' | xargs "$tools/bin/mypy" --strict --explicit-package-bases
tracked '*.sh' .ci/run | xargs shellcheck --external-sources
tracked '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs clang-format-22 --dry-run --Werror
scripts/check-includes.sh "$build"

tidy=(clang-tidy-22 --quiet)
nvcc=$(sed -n 's/^CMAKE_CUDA_COMPILER:[A-Z]*=//p' "$build/CMakeCache.txt")
if grep -q '\.cu"' "$build/compile_commands.json"; then
  # clang cannot read nvcc's flags, so these files get their own. Their offsets within a sub-chunk, a state or shared
  # memory are 32-bit on purpose; tests/kernels/huge_arrays_test.cpp checks those into a batch.
  tracked '*.cu' | xargs -P "$jobs" -I {} "${tidy[@]}" --checks=-bugprone-implicit-widening-of-multiplication-result \
    {} -- -std=c++20 -I. -x cuda --cuda-host-only \
    --cuda-gpu-arch=sm_90 --cuda-path="$(dirname "$(dirname "$nvcc")")" -Wno-unknown-cuda-version
else
  echo "This build has no CUDA, so clang-tidy leaves out the files that need it." >&2
fi
# What the build compiles, in its groups, and then the files that it leaves out.
{
  sed -n 's/^ *"file": "\(.*\.\(cpp\|cxx\)\)",\?$/\1/p' "$build/compile_commands.json" | grep -vF /.deps/ | sort -u
  echo models/arrays/gpu_absent.cpp
} | xargs -d '\n' -P "$jobs" -n 1 "${tidy[@]}" -p "$build" 2>&1 | sed '/^[0-9]* warnings\? generated/d'
"${tidy[@]}" examples/library/embed.cpp -- -std=c++17 -Ilibrary/include
echo "lint passed"
