#!/usr/bin/env bash
# The recipe of @reads-v2: 13 minutes on two cores.
# Usage: train-reads-v2.sh TAXA OUT [OPTION...], with TAXA from gather_taxa.py.
set -euo pipefail

out=$(realpath -m "$2")
cd "$1"
dnamamba finetune --from-scratch --samples corpus.tsv --taxonomy taxdump -o "$out" --index-density 32 --patch 32 \
  --states 4 --tokens 2Gi --batch-tokens 256Ki --save-precision bf16 --resume "${@:3}" --description \
  "A read classifier that holds one whole genome each of 44 bacteria, Plasmodium falciparum and SARS-CoV-2, and only \
samples of human (160 Mb), mouse (5.6 Mb) and yeast (2.6 Mb). It learnt the larger groups of life from those and from \
slices of other organisms, with no phages. Not for clinical use."
