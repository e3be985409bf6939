#!/usr/bin/env bash
# Copies the libraries that the built programs load, and their licences, into an installation.
# Usage: bundle-libraries.sh LIBTORCH PREFIX PROGRAM...
set -euo pipefail
shopt -s nullglob
wheels=$(dirname "$1")
libraries=$2/lib/dnamamba
licences=$2/share/doc/dnamamba/licences
mkdir -p "$libraries" "$licences"

# The C and C++ libraries and the GPU's driver must be the host's own.
hosts='/(ld-linux[^/]*|lib(c|m|dl|rt|pthread|resolv|util|stdc\+\+|gcc_s|cuda|nvidia-[^/]*))\.so'
mapfile -t needed < <(ldd "${@:3}" | sed -n 's/.* => \(\/.*\) (0x.*/\1/p' | grep -vE "$hosts" | sort -u)
for library in "${needed[@]}"; do
  cp --dereference --remove-destination "$library" "$libraries"
  if [[ $library == */libcudnn.so.* ]]; then
    # These are opened only when first used, so ldd does not list them.
    cp --remove-destination "$(dirname "$library")"/libcudnn_*.so.* "$wheels"/nvidia/cu*/lib/libnvrtc*.so.* "$libraries"
  fi
done

for package in $(dpkg-query --search "${needed[@]/#\/lib\//*\/lib\/}" 2>/dev/null | cut -d: -f1 | sort -u); do
  [[ ! -e /usr/share/doc/$package/copyright ]] || cp "/usr/share/doc/$package/copyright" "$licences/$package"
done
[[ -e $libraries/libtorch_cpu.so ]] || exit 0
for wheel in "$wheels"/{torch,nvidia_*}-*.dist-info; do
  find "$wheel" -type f \( -iname 'licen[cs]e*' -o -name NOTICE \) -exec cat {} + >"$licences/$(basename "$wheel" .dist-info)"
done
