#!/usr/bin/env bash
# Pretrains on some genomes, fine-tunes on the same ones, and classifies reads. Safe to stop and run again.
# Usage: [TOKENS=4M] train-and-classify.sh READS NAME=GENOME NAME=GENOME...
set -euo pipefail

genomes=()
classes=()
for class in "${@:2}"; do
  genomes+=("${class#*=}")
  classes+=(--class "$class")
done

dnamamba pretrain "${genomes[@]}" -o pretrained --preset 250k --length 256 --tokens "${TOKENS:-4M}" --resume
dnamamba finetune "${classes[@]}" -m pretrained -o finetuned --tokens "${TOKENS:-4M}" --resume
dnamamba classify "$1" -m finetuned -o calls.tsv
