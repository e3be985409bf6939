#!/usr/bin/env bash
# Installs the Debian packages that a task needs and the machine lacks.
# Usage: install-packages.sh build|train|check|test|lint|sanitize
set -euo pipefail

formats=(samtools tabix zstd xz-utils bzip2 bcftools python3-numpy python3-pybigwig locales)
case "$1" in
  build)
    packages=(g++ cmake ninja-build ccache pkg-config libhts-dev libzstd-dev libisal-dev libtbb-dev libcli11-dev
      libtomlplusplus-dev libhwy-dev nlohmann-json3-dev libfmt-dev libcsv-dev libbigwig-dev libmimalloc-dev)
    ;;
  train) packages=(python3-pip python3-venv python3-dev libgloo-dev libgtest-dev libgmock-dev) ;;
  check) packages=("${formats[@]}") ;;
  test) packages=("${formats[@]}" multiqc chromium python3-venv groovy default-jre-headless groff-base gffread) ;;
  lint) packages=(clang-format-22 clang-tidy-22 shellcheck python3-venv) ;;
  sanitize) packages=(clang-22 libclang-rt-22-dev llvm-22 zstd dpkg-dev) ;;
  *)
    echo "unknown task: $1" >&2
    exit 2
    ;;
esac

if ! command -v dpkg-query >/dev/null; then
  echo "Not a Debian system: make sure that it has the equivalents of ${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
echo "Installing ${missing[*]}" >&2
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
