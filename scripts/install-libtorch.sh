#!/usr/bin/env bash
# Unpacks PyTorch's wheel into a folder, with those of NVIDIA's libraries that such a build of dnamamba-train loads.
# Only their C++ parts are used: dnamamba runs no Python.
# Usage: install-libtorch.sh FOLDER cpu|cuda
set -euo pipefail

target=$1
kind=$2
case $kind in
  # PyPI has no wheel for the CPU alone, and libtorch_cpu.so names these two.
  cpu) nvidia=("cuda-toolkit[cudart,cupti]==13.0.2") size="0.6 GB" ;;
  # What libtorch_cuda.so names, and NVRTC, with which it compiles its complex arithmetic on first use.
  cuda)
    nvidia=(
      "cuda-toolkit[cublas,cudart,cufft,cufile,cupti,curand,cusparse,nvjitlink,nvrtc]==13.0.2"
      nvidia-cudnn-cu13==9.19.0.56
      nvidia-cusparselt-cu13==0.8.0
      nvidia-nccl-cu13==2.28.9
      nvidia-nvshmem-cu13==3.4.5
    )
    size="3 GB"
    ;;
esac
torch=torch==2.11.0

installed=$(cat "$target/wheels.txt" 2>/dev/null || true)
[[ $installed != "$torch ${nvidia[*]}" ]] || exit 0
# What a CUDA build needs serves a CPU build too.
[[ $kind != cpu || $installed != "$torch "* ]] || exit 0

echo "Installing libtorch into $target (a $size download)" >&2
install=("${PYTHON:-python3}" -m pip install --quiet --disable-pip-version-check --no-compile --upgrade --target "$target")
[[ $installed == "$torch "* ]] || "${install[@]}" --no-deps "$torch"
"${install[@]}" "${nvidia[@]}"
echo "$torch ${nvidia[*]}" >"$target/wheels.txt"
