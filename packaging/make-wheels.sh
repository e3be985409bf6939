#!/usr/bin/env bash
# Builds wheels of each kind into dist/, and checks them. Python 3.12's serves all later ones.
# Usage: make-wheels.sh cpu|cuda...
set -euo pipefail
cd "$(dirname "$0")/.."
source packaging/settings.sh

for kind; do
  # The build tag tells the kinds apart. Of a folder with both, pip takes the higher.
  case $kind in
    cpu) most_megabytes=90 options=(wheel.build-tag=0cpu cmake.define.DNAMAMBA_CUDA=OFF) ;;
    cuda) most_megabytes=160 options=(wheel.build-tag=1cuda "cmake.define.CMAKE_CUDA_ARCHITECTURES=$architectures") ;;
    *) echo "unknown kind: $kind" >&2 && exit 2 ;;
  esac
  for version in 3.10 3.11 3.12; do
    python=$toolchain/python-$version
    [[ -e $python ]] || "$tools/python" packaging/toolchain/conda_environment.py "$python" "python=$version"
    rm -rf "${scratch:?}"/*
    "$tools/pip" --python "$python/bin/python" wheel . --no-deps --wheel-dir "$scratch/built" \
      --config-settings="build-dir=build-wheel-$kind-$version" "${options[@]/#/--config-settings=}"
    # Training takes these from PyTorch's and NVIDIA's own wheels.
    PATH=$tools:$PATH auditwheel repair "$scratch"/built/*.whl --wheel-dir "$scratch" --plat manylinux_2_28_x86_64 \
      --only-plat --exclude 'libtorch*' --exclude 'libc10*' --exclude 'libcudart*'

    wheel=$(echo "$scratch"/*.whl)
    if (($(stat -c %s "$wheel") >= most_megabytes * 1000000)); then
      echo "$(basename "$wheel") is over $most_megabytes MB" >&2
      exit 1
    fi
    "$python/bin/python" -m venv "$scratch/venv"
    "$scratch/venv/bin/pip" install --quiet "$wheel"
    packaging/check-portable.sh "$scratch/venv/lib/python$version/site-packages/dnamamba"
    "$scratch/venv/bin/dnamamba" classify examples/reads.bam --device cpu --quiet >/dev/null
    "$scratch/venv/bin/python" -c 'import dnamamba; dnamamba.load(device="cpu").embed("GATTACA")'
    mv "$wheel" dist
  done
done
ls -lh dist/*.whl
