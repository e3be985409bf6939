#!/usr/bin/env bash
# Packs a finished build into dist/, and checks the result.
# Usage: make-tarball.sh BUILD_DIR
set -euo pipefail
cd "$(dirname "$0")/.."
build=$1

kind=cpu
[[ $("$build/bin/dnamamba" info) == *"cuda: none"$'\n'* ]] || kind=cuda
name=dnamamba-$("$build/bin/dnamamba" --version)-linux-x86_64-$kind
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cmake --install "$build" --strip --prefix "$scratch/$name" >/dev/null
mkdir -p dist
tar -C "$scratch" --owner=0 --group=0 --mode=a+rX --remove-files -czf "dist/$name.tar.gz" "$name"

mkdir "$scratch/elsewhere"
tar -C "$scratch/elsewhere" -xzf "dist/$name.tar.gz"
chmod a+rx "$scratch"
scripts/check-installation.sh "$scratch/elsewhere/$name" >/dev/null
ls -lh "dist/$name.tar.gz"
