#!/usr/bin/env bash
# Checks that an installation needs nothing outside itself but the C and C++ libraries, and classifies the example reads
# to stdout: with no environment, from a read-only folder, and as nobody if this is root.
# Usage: check-installation.sh PREFIX
set -euo pipefail
prefix=$(realpath "$1")

outside=$(env -i ldd "$prefix"/bin/dnamamba* | grep -F '=>' | grep -vF "=> $prefix/" |
  grep -vE '^\s*lib(c|m|dl|rt|pthread|resolv|util|stdc\+\+|gcc_s|cuda)\.so' || true)
if [[ -n $outside ]]; then
  echo "$prefix needs libraries from outside itself: $outside" >&2
  exit 1
fi

folder=$(mktemp -d)
trap 'chmod u+w "$folder"; rm -r "$folder"' EXIT
cp "$prefix/share/doc/dnamamba/examples/reads.bam" "$folder"
chmod -R a=rX "$folder"
unprivileged=()
((EUID != 0)) || unprivileged=(setpriv --reuid=65534 --regid=65534 --clear-groups)
"${unprivileged[@]}" env -i -C "$folder" "$prefix/bin/dnamamba" classify reads.bam
