#!/usr/bin/env bash
# Checks that no program or library in a folder needs more than glibc 2.28 and GCC 8's libstdc++, or has curl or TLS,
# and classifies the example reads on that very glibc.
# Usage: check-portable.sh FOLDER
set -euo pipefail
folder=$(realpath "$1")
cd "$(dirname "$0")/.."

refuse() {
  echo "$file $1" >&2
  exit 1
}

while IFS= read -rd '' file; do
  headers=$(objdump --private-headers "$file" 2>/dev/null) || continue
  for newest in GLIBC_2.28 GLIBCXX_3.4.24 CXXABI_1.3.11 GCC_7.0.0; do
    needed=$(grep -oE "\b${newest%_*}_[0-9.]+" <<<"$newest $headers" | sort -V | tail -n 1)
    [[ $needed == "$newest" ]] || refuse "needs $needed"
  done
  ! grep -qE '(NEEDED|SONAME) +lib(curl|ssl|crypto|gnutls|nss)' <<<"$headers" || refuse "has curl or TLS"
  ! grep -qE "PATH .*$PWD" <<<"$headers" || refuse "looks for libraries in the checkout"
done < <(find "$folder" -type f \( -name '*.so*' -o -path '*/bin/*' \) -print0)

old=.deps/toolchain/compiler/x86_64-conda-linux-gnu/sysroot/lib64
"$old/ld-linux-x86-64.so.2" --inhibit-cache --library-path "$old:.deps/toolchain/gcc-8/lib" "$folder/bin/dnamamba" \
  classify examples/reads.bam -m "$folder/share/dnamamba/models/reads-v2" --device cpu --quiet >/dev/null
