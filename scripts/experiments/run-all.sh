#!/usr/bin/env bash
# Runs every study, or goes on with them.
# Usage: run-all.sh DATA ENCODE HUMAN OUT [OPTION...], with DATA from gather-data.sh, encode_SPECIES.fa.gz in ENCODE,
# and HUMAN from ../models/gather_human.py.
set -euo pipefail
data=$1
encode=$2
corpus=$3
out=$4
options=("${@:5}")

study() { dnamamba experiment "${@:2}" -o "$out/$1" "${options[@]}"; }

for name in selective-copy induction state-tracking speed generation; do study "$name" "$name"; done
study longer-brackets state-tracking --only brackets-mamba3 --budget 4

human=("$data/chrX.fa" --holdout "$data/chrX-last-tenth.bed")
study model-size model-size "${human[@]}" --budget 0.5
study lower-rate model-size "${human[@]}" --budget 0.5 --lr 2e-3 --only 'mamba1-*m'
for name in selection state-size convolution; do study "$name" "$name" "${human[@]}"; done
for name in context copying; do
  study "$name" "$name" "$corpus"/train/*.2bit "$corpus/GRCh37_chr21.2bit" --valid-contigs chr21
done

mammals=()
for name in human galago mouse cow dog; do mammals+=(--class "$name=$encode/encode_$name.fa.gz"); done
study mammals species "${mammals[@]}" --test-contigs '*_ENm002'
apes=()
for name in human chimpanzee gorilla orangutan; do apes+=(--class "$name=$data/$name.fa"); done
study apes species "${apes[@]}" --test-contigs 'test*' --valid-contigs 'valid*' --budget 6

study text bytes "$data/text.txt"
study speech bytes "$data/speech.ulaw"
