#!/usr/bin/env bash
# Builds a tarball of each kind into dist/, and checks it. The small one is for CPUs, and has no training.
# Usage: make-tarballs.sh small|cpu|cuda...
set -euo pipefail
cd "$(dirname "$0")/.."
source packaging/settings.sh

for kind; do
  case $kind in
    small) options=(-DDNAMAMBA_TRAINING=OFF -DDNAMAMBA_CUDA=OFF) ;;
    cpu) options=(-DDNAMAMBA_TRAINING=ON -DDNAMAMBA_CUDA=OFF) ;;
    cuda) options=(-DDNAMAMBA_TRAINING=ON -DDNAMAMBA_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES="$architectures") ;;
    *) echo "unknown kind: $kind" >&2 && exit 2 ;;
  esac
  [[ $kind == small ]] || scripts/install-libtorch.sh .deps/libtorch "$kind"
  build=build-dist-$kind
  cmake --preset dist -B "$build" --log-level=NOTICE --no-warn-unused-cli "${options[@]}"
  cmake --build "$build" -j "$(nproc)" --target product

  name=dnamamba-$("$build/bin/dnamamba" --version)-linux-x86_64-$kind
  cmake --install "$build" --strip --prefix "$scratch/$name" >/dev/null
  tar -C "$scratch" --owner=0 --group=0 --mode=a+rX --remove-files -czf "dist/$name.tar.gz" "$name"

  mkdir "$scratch/$kind"
  tar -C "$scratch/$kind" -xzf "dist/$name.tar.gz"
  packaging/check-portable.sh "$scratch/$kind/$name"
  scripts/check-installation.sh "$scratch/$kind/$name" >/dev/null
  ls -lh "dist/$name.tar.gz"
done
