# shellcheck shell=bash disable=SC2034
# What wheels and tarballs share. It is sourced from the project's root.
scripts/install-python-tools.sh build
tools=$PWD/.deps/python/bin
toolchain=$PWD/.deps/toolchain
packaging/toolchain/install.sh "$toolchain" "$tools/python"

# Machine code for each kind of GPU, so that no driver has to compile it.
architectures='80-real;86-real;90;100-real;120-real'
# So that all packages share what ccache has compiled for one.
export CCACHE_BASEDIR=$PWD

mkdir -p dist
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod a+rx "$scratch"
