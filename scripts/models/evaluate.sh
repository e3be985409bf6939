#!/usr/bin/env bash
# Tallies a classifier's calls beside Kraken 2's, on real reads and on organisms that neither has seen.
# Usage: evaluate.sh GENOMES MODEL READS OUT, with GENOMES from gather-genomes.sh and the READS of docs/classify.md.
set -euo pipefail

here=$(dirname "$0")
genomes=$1 model=$2 reads=$3 out=$4
mkdir -p "$out"
[[ -d $out/kraken ]] || python3 "$here/build_kraken_database.py" "$genomes" "$model/split.bed" "$out/kraken" >&2

# Usage: compare NAME FASTA_OR_FASTQ [CLASS]
compare() {
  dnamamba classify -m "$model" "$2" --precision fp32 --unpaired --quiet |
    python3 "$here/tally_calls.py" "${@:3}" >"$out/$1.ours.tsv"
  kraken2 --db "$out/kraken" "$2" | python3 "$here/tally_calls.py" "${@:3}" >"$out/$1.kraken.tsv"
}

declare -A classes=([human]=human [mouse]=mouse [yeast]=fungi [shigella]=bacteria [ecoli]=bacteria [sarscov2]=sars-cov-2)
for file in "$reads"/*; do
  name=$(basename "$file" | cut -d . -f 1)
  if [[ $file == *.bam ]]; then
    samtools fastq "$file" >"$out/$name.fq"
    file=$out/$name.fq
  fi
  compare "$name" "$file" "${classes[${name%%_*}]}"
done

for part in valid test outside; do
  python3 "$here/simulate_reads.py" "$genomes" "$model/split.bed" $part 1000 150 >"$out/$part.fa"
  python3 "$here/simulate_reads.py" "$genomes" "$model/split.bed" $part 200 2000 >>"$out/$part.fa"
  compare $part "$out/$part.fa"
done
