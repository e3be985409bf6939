#!/usr/bin/env bash
# The recipe of @reads-v1: under five minutes on an H200.
# Usage: train-reads-v1.sh GENOMES OUT [OPTION...], with GENOMES from gather-genomes.sh. OUT-pretrained is its first stage.
set -euo pipefail

out=$(realpath -m "$2")
cd "$1"
mapfile -t trained_on < <(awk -F , 'NR > 1 && $2 != "" && $4 != "valid" && $4 != "test" { print $2 }' classes.csv)
shared=(--length 256 --batch-tokens 256Ki --resume "${@:3}")

dnamamba pretrain "${trained_on[@]}" -o "$out-pretrained" --layers 8 --width 128 --tokens 2Gi "${shared[@]}"

dnamamba finetune -m "$out-pretrained" --samples classes.csv -o "$out" --min-length 40 --errors mixed --decoys 0.05 \
  --kmers --tokens 512Mi --lr 5e-3 --save-precision bf16 "${shared[@]}" --description \
  "A starter read classifier, trained on reads simulated from 98 Mb of human, 5.7 Mb of mouse, 41 bacterial and seven \
fungal species (most of them in slices), Plasmodium falciparum and one SARS-CoV-2 genome, less what split.bed holds \
out. Not for clinical use, or for guaranteed removal of human reads."
