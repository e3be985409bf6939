#!/usr/bin/env bash
# Installs what wheels and tarballs are built with: GCC 12 for glibc 2.28, and static libraries without curl or TLS.
# The sources are Debian 12's, so their versions are those that the tests run on. It needs no root.
# Usage: install.sh FOLDER PYTHON, where that Python has py-rattler
set -euo pipefail
shopt -s nullglob
here=$(dirname "$(realpath "$0")")
root=$(realpath -m "$1")
prefix=$root/libraries
conda=("$2" "$here/conda_environment.py")

recipe=$(cat "$here"/{install.sh,sources.txt} | sha256sum)
[[ $(cat "$root/recipe" 2>/dev/null) != "$recipe" ]] || exit 0
echo "Installing the toolchain for glibc 2.28 into $root" >&2
rm -rf "$root"/{recipe,compiler,libraries,gcc-8,sources}

install_compiler() {
  "${conda[@]}" "$root/compiler" gxx_linux-64=12.4 sysroot_linux-64=2.28 nasm make pkg-config
  export PATH=$root/compiler/bin:$PATH CC=x86_64-conda-linux-gnu-gcc CXX=x86_64-conda-linux-gnu-g++
  export AR=x86_64-conda-linux-gnu-ar CFLAGS="-O2 -fPIC -I$prefix/include" CXXFLAGS="-O2 -fPIC" LDFLAGS=
  # They would put this folder on every program's search path.
  rm -f "$root"/compiler/lib/gcc/*/*/specs

  # libtorch needs the host's own libstdc++ and libgcc, which may be GCC 8's. What those lack is linked in.
  "${conda[@]}" "$root/gcc-8" libstdcxx-ng=8.5 libgcc-ng=8.5
  mkdir "$root/gcc-8/link"
  echo "INPUT($root/gcc-8/lib/libstdc++.so.6 $("$CXX" -print-file-name=libstdc++.a))" >"$root/gcc-8/link/libstdc++.so"
  echo "GROUP($root/gcc-8/lib/libgcc_s.so.1 -lgcc)" >"$root/gcc-8/link/libgcc_s.so"
}

install_conda_libraries() {
  "${conda[@]}" "$prefix" zlib=1.3 bzip2=1.0 liblzma-{static,devel}=5.8 zstd-static=1.5 tomlplusplus=3.3 nlohmann_json=3.11
  rm "$prefix"/lib/*.so*
  for record in "$prefix"/conda-meta/{zlib,bzip2,liblzma-static,zstd-static,tomlplusplus,nlohmann_json}-*.json; do
    package=$(sed -n 's/.*"extracted_package_dir": "\([^"]*\)".*/\1/p' "$record")
    mkdir -p "$prefix/licences"
    find "$package/info/licenses" -type f -exec cat {} + >"$prefix/licences/$(basename "$record" .json)"
  done
}

unpack_sources() {
  while read -r name path checksum; do
    curl --fail --silent --show-error --location "https://deb.debian.org/debian/pool/main/$path" -o archive
    sha256sum --check --quiet <<<"$checksum archive"
    mkdir unpacked
    (cd unpacked && cmake -E tar xf ../archive)
    if [[ $path == *.deb ]]; then
      mv unpacked "$name"
    else
      mv unpacked/* "$name"
      rm -r unpacked
      cat "$name"/{LICENSE,COPYING}* >"$prefix/licences/$name"
    fi
  done <"$here/sources.txt"
}

# Usage: with_cmake SOURCE OPTION...
with_cmake() {
  cmake -S "$1" -B "$1/made" -G "Unix Makefiles" -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH="$prefix" \
    -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF \
    -DCMAKE_POLICY_VERSION_MINIMUM=3.5 "${@:2}"
  make -C "$1/made" install
}

# Usage: add_library NAME ARCHIVE VERSION LINKS
add_library() {
  cp "$2" "$prefix/lib"
  printf 'Name: %s\nDescription: %s\nVersion: %s\nCflags: -I%s\nLibs: -L%s %s\n' \
    "$1" "$1" "$3" "$prefix/include" "$prefix/lib" "$4" >"$prefix/lib/pkgconfig/$1.pc"
}

# Debian's archive has no configure script, and the Makefile's own choices include curl.
build_htslib() {
  make -C libdeflate libdeflate.a
  cp libdeflate/libdeflate.a "$prefix/lib"
  cp libdeflate/libdeflate.h "$prefix/include"
  mv htscodecs htslib
  echo '#define HTSCODECS_VERSION_TEXT "1.3.0"' >htslib/htscodecs/htscodecs/version.h
  make -C htslib config.h
  sed -i s/HAVE_LIBCURL/HAVE_LIBDEFLATE/ htslib/config.h
  make -C htslib libhts.a CC="$CC" AR="$AR" RANLIB=true CFLAGS="$CFLAGS" NONCONFIGURE_OBJS= \
    --assume-old=htscodecs/htscodecs/version.h
  cp -r htslib/htslib "$prefix/include"
  add_library htslib htslib/libhts.a 1.16 "-lhts -ldeflate -llzma -lbz2 -lz -lm -pthread"
}

build_others() {
  make -C isa-l -f Makefile.unx lib units="igzip crc" CC="$CC" AR="$AR" DEBUG= DEBUG_nasm=
  mkdir "$prefix/include/isa-l"
  cp isa-l/include/*.h "$prefix/include/isa-l"
  cp isa-l/bin/isa-l.a isa-l/libisal.a
  add_library libisal isa-l/libisal.a 2.30 -lisal

  "$CC" -O2 -fPIC -c libcsv/libcsv.c -Ilibcsv
  "$AR" rcs "$prefix/lib/libcsv.a" libcsv.o
  cp libcsv/csv.h "$prefix/include"

  with_cmake libbigwig -DWITH_CURL=OFF
  { echo '#define NOCURL' && cat libbigwig/bigWig.h; } >"$prefix/include/bigWig.h"
  cp libbigwig/{bigWigIO,bwCommon,bwValues}.h "$prefix/include"

  with_cmake highway -DHWY_ENABLE_{CONTRIB,EXAMPLES,TESTS}=OFF
  cp -r highway/hwy/contrib "$prefix/include/hwy"
  with_cmake onetbb -DTBB_{TEST,STRICT,ENABLE_IPO}=OFF -DTBBMALLOC_BUILD=OFF -DTBB_DISABLE_HWLOC_AUTOMATIC_SEARCH=ON
  # The Python module must leave its host's malloc alone, and be loadable after libraries that use up static TLS.
  with_cmake mimalloc -DMI_{OVERRIDE,BUILD_SHARED,BUILD_OBJECT,BUILD_TESTS}=OFF -DMI_{LOCAL_DYNAMIC_TLS,INSTALL_TOPLEVEL}=ON
  with_cmake fmt -DFMT_{TEST,DOC}=OFF
  with_cmake cli11 -DCLI11_BUILD_{TESTS,EXAMPLES,DOCS}=OFF

  # Only the headers: libtorch holds Gloo's code.
  (cd gloo && cmake -E tar xf data.tar.xz)
  cp -r gloo/usr/include/gloo "$prefix/include"
}

install_compiler
install_conda_libraries
mkdir "$root/sources"
cd "$root/sources"
unpack_sources
MAKEFLAGS=-j$(nproc)
export MAKEFLAGS
trap 'tail -n 30 "$root/log" >&3' EXIT
exec 3>&2 >"$root/log" 2>&1
build_htslib
build_others
trap - EXIT
rm -r "$root/sources"
echo "$recipe" >"$root/recipe"
