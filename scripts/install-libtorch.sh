#!/usr/bin/env bash
# Unpacks PyTorch's wheel, and the NVIDIA libraries that it loads, into a folder.
# Only their C++ parts are used: dnamamba runs no Python.
set -euo pipefail

target=$1
wheels=(
  torch==2.11.0
  "cuda-toolkit[cublas,cudart,cufft,cufile,cupti,curand,cusolver,cusparse,nvjitlink,nvrtc,nvtx]==13.0.2"
  nvidia-cudnn-cu13==9.19.0.56
  nvidia-cusparselt-cu13==0.8.0
  nvidia-nccl-cu13==2.28.9
  nvidia-nvshmem-cu13==3.4.5
)
[[ $(cat "$target/wheels.txt" 2>/dev/null) == "${wheels[*]}" ]] && exit 0

echo "Installing libtorch into $target (a 3 GB download)" >&2
install=(python3 -m pip install --quiet --disable-pip-version-check --no-compile --upgrade --target "$target")
"${install[@]}" --no-deps "${wheels[0]}"
"${install[@]}" "${wheels[@]:1}"
echo "${wheels[*]}" >"$target/wheels.txt"
