#!/usr/bin/env bash
# Builds dnamamba for 64-bit ARM in build-arm/, compares its results under QEMU with an x86-64 program's, and runs
# the quick tests that need no libtorch. It needs Debian's g++-aarch64-linux-gnu and qemu-user, and `make check`'s tools.
# Usage: check-arm.sh [X86_PROGRAM]
set -euo pipefail
x86=$(realpath "${1:-$(dirname "$0")/../build/bin/dnamamba}")
cd "$(dirname "$0")/.."
root=$PWD
sysroot=$root/build-arm/sysroot

# The libraries are only unpacked, since some cannot be installed beside the system's own.
if [[ ! -e $sysroot ]]; then
  cache=$root/build-arm/apt
  mkdir -p "$cache"/{lists,archives}/partial
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::Lists="$cache/lists"
    -o Dir::State::status=/dev/null -o Dir::Cache="$cache" -o Debug::NoLocking=true)
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends libhts-dev libzstd-dev libisal-dev libtbb-dev libcli11-dev \
    libtomlplusplus-dev libhwy-dev nlohmann-json3-dev libfmt-dev libcsv-dev libbigwig-dev libmimalloc-dev \
    libgtest-dev libgmock-dev
  for package in "$cache"/archives/*.deb; do dpkg -x "$package" "$cache/unpacked"; done
  mv "$cache/unpacked" "$sysroot"
fi

PKG_CONFIG_LIBDIR=$sysroot/usr/lib/aarch64-linux-gnu/pkgconfig PKG_CONFIG_SYSROOT_DIR=$sysroot \
  cmake --preset cpu -B build-arm --log-level=NOTICE -DDNAMAMBA_TRAINING=OFF -DDNAMAMBA_WERROR=ON \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
  -DCMAKE_SYSROOT="$sysroot" -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER \
  -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-aarch64;-cpu;cortex-a72;-L;$sysroot"
cmake --build build-arm --target file_tests
printf '#!/bin/bash\nexec qemu-aarch64 -cpu cortex-a72 -L %q %q "$@"\n' "$sysroot" "$root/build-arm/bin/dnamamba.emulated" \
  >build-arm/bin/dnamamba
chmod +x build-arm/bin/dnamamba
# The models that the tests train come from x86-64.
ln -sf "$x86-train" build-arm/bin

# Usage: agree TOLERANCE FILE FILE
# Words must be the same. The tolerance of a number is absolute, or relative if the number is over 1.
agree() {
  awk -v most="$1" -v other="$3" '
    BEGIN { FS = "[\t;=,]"; number = "^-?[0-9]+(\\.[0-9]+)?(e[-+][0-9]+)?$" }
    function abs(x) { return x < 0 ? -x : x }
    {
      if ((getline line < other) <= 0 || split(line, theirs) != NF) wrong = 1
      for (i = 1; i <= NF; ++i) {
        if ($i == theirs[i]) continue
        if ($i !~ number || theirs[i] !~ number) wrong = 1
        error = abs($i - theirs[i]) / (abs($i) > 1 ? abs($i) : 1)
        if (error > worst) worst = error
      }
    }
    END {
      printf "%d lines, which differ by up to %.2g\n", NR, worst
      exit wrong || NR == 0 || (getline line < other) > 0 || worst > most
    }' "$2"
}

compare() {
  local precision=$1 most=$2
  shift 2
  echo -n "dnamamba $* --precision $precision: "
  "$x86" "$@" --precision "$precision" --device cpu --quiet >build-arm/x86.out
  build-arm/bin/dnamamba "$@" --precision "$precision" --quiet >build-arm/arm.out
  agree "$most" build-arm/x86.out build-arm/arm.out || {
    echo "build-arm/arm.out differs from build-arm/x86.out" >&2
    exit 1
  }
}

head -n 4 tests/bundled/sequences.fa >build-arm/two.fa
for limit in "fp32 1e-4" "int16 2e-3" "bf16 2e-2"; do
  read -ra check <<<"compare $limit"
  "${check[@]}" embed build-arm/two.fa -m @base-v2
  "${check[@]}" score build-arm/two.fa -m @base-v2
  "${check[@]}" generate build-arm/two.fa -m @base-v2 --temperature 0 --length 12
  "${check[@]}" classify examples/reads.bam
  for mixer in mamba1 mamba3 gated-deltanet; do
    "${check[@]}" score tests/format-1/reads.fa -m "tests/format-1/$mixer"
    "${check[@]}" generate -m "tests/format-1/$mixer" --length 40 --seed 1
  done
done
echo "ARM agrees with x86-64." >&2
# The three tests left out inspect the programs' own files, which here are a script and an x86-64 program.
ctest --test-dir build-arm -j "$(nproc)" --output-on-failure --no-tests=error -L quick \
  -E 'TwoPrograms\.(InferenceLoadsNo|BothGiveTheSame|AloneItSays)'
