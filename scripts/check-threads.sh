#!/usr/bin/env bash
# Runs the commands' stages under ThreadSanitizer, in build-threads/, and fails at the first race.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
tbb=$root/build-threads/tbb

scripts/install-packages.sh sanitize

# The sanitizer must see how TBB hands work from thread to thread, so this builds the system's TBB with it.
if [[ ! -e $tbb/lib ]]; then
  mkdir -p "$tbb"/{lists/partial,sources}
  (
    cd "$tbb"
    sed 's/^Types: deb$/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >sources/debian.sources
    apt=(apt-get -qq -o Dir::State::Lists="$tbb/lists" -o Dir::Etc::SourceParts="$tbb/sources" -o Dir::Cache="$tbb")
    "${apt[@]}" update
    "${apt[@]}" source onetbb
    cmake -S onetbb-*/ -B objects -G Ninja --log-level=ERROR -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_C_COMPILER=clang-22 \
      -DTBB_SANITIZE=thread -DTBB_TEST=OFF -DTBB_STRICT=OFF -DTBB_ENABLE_IPO=OFF
    cmake --build objects --target tbb
    ln -s objects/clang_* lib
  )
fi

cmake --preset threads --log-level=NOTICE
cmake --build build-threads --target dnamamba dnamamba-train

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
data=$root/examples/data

# libtorch and htslib are not instrumented, so their own locks and counts are invisible.
run() {
  echo "dnamamba $1" >&2
  LD_LIBRARY_PATH=$tbb/lib TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1 \
    "$root/build-threads/bin/dnamamba" "$@" --quiet
}

run pretrain "$data/alpha.fa.gz" --layers 2 --width 16 --length 128 --tokens 20k -o base
run finetune -m base --samples "$data/genomes.csv" --min-length 100 --tokens 20k -o species
run classify -m species "$root/examples/reads.bam" --batch-tokens 4Ki --html report.html --reads-out tagged.bam -o calls.tsv
run classify -m species --samples "$data/samples.csv" --batch-tokens 4Ki --outdir samples
run embed -m base "$data/beta.fa.gz" --window 500 --batch-tokens 4Ki -o vectors.tsv
run score -m base "$data/gamma.fa.gz" --track surprise.bw --batch-tokens 4Ki -o scores.tsv
gzip -dc "$data/gamma.fa.gz" | awk -v OFS='\t' '
  BEGIN { print "##fileformat=VCFv4.2"; print "#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO" }
  NR == 2 { for (i = 1; i <= 60; ++i) print "chr1", i, ".", substr($0, i, 1), substr($0, i, 1) "A", ".", ".", "." }' >sites.vcf
run score -m base "$data/gamma.fa.gz" --variants sites.vcf -o alleles.tsv
run classify "$root/examples/reads.bam" --batch-tokens 16Ki --abundance shares.tsv -o calls.tsv
awk 'BEGIN { for (i = 0; i < 40; ++i) print "chr1", 100 * i, 100 * i + 20, "a", 0, i % 2 ? "+" : "-" }' >labels.bed
run finetune "$data/gamma.fa.gz" --labels labels.bed --layers 2 --width 16 --length 256 --tokens 64Ki --batch-tokens 32Ki -o labels
run annotate -m labels "$data/gamma.fa.gz" --tracks labels -o found.bed
run annotate <(gzip -dc "$data/gamma.fa.gz" | head -c 1500) --context 512 --sites sites.bed -o genes.gff3
# One long piece passes through the layers as a wavefront, with its copy hints.
run score <(gzip -dc "$data/gamma.fa.gz" | head -c 20000) -o long.tsv
run generate -m base --length 100 -n 8 -o made.fa
echo "No race was found." >&2
