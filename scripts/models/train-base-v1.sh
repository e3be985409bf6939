#!/usr/bin/env bash
# The recipe of @base-v1: under three minutes on an H200.
# Usage: train-base-v1.sh GENOMES OUT [OPTION...], with GENOMES from gather-genomes.sh.
set -euo pipefail

out=$(realpath -m "$2")
cd "$1"
mapfile -t human < <(awk -F , '$1 == "human" { print $2 }' classes.csv)

dnamamba pretrain "${human[@]}" -o "$out" --tokens 1Gi --batch-tokens 256Ki --save-precision bf16 --resume "${@:3}" \
  --description "A starter model of human DNA, not a whole-genome model. It saw the first 70 Mb of GRCh37 chrX, \
21.6 Mb of chr22 and 10.2 Mb of slices of other chromosomes, less a held-out tenth of each."
