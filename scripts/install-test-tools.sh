#!/usr/bin/env bash
# Installs into .deps/ the Python programs that tests call and Debian lacks. Debian's Snakemake has no executor plugins.
set -euo pipefail

# Usage: install PROGRAM PACKAGE...
install() {
  local target=.deps/$1
  [[ ! -x $target/bin/$1 ]] || return 0
  python3 -m venv "$target"
  "$target/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

cd "$(dirname "$0")/.."
install snakemake snakemake==9.27.2 snakemake-executor-plugin-slurm==2.8.0
install modisco modisco-lite==2.4.0
install tensorboard tensorboard==2.20.0 'setuptools<81'
