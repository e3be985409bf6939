#!/usr/bin/env bash
# The recipe of @genes-v1: the defaults, on chr19 and the LRG loci.
# Usage: train-genes-v1.sh HUMAN OUT [OPTION...], where HUMAN holds the files that docs/models.md lists.
set -euo pipefail

out=$(realpath -m "$2")
cd "$1"
dnamamba finetune GRCh38_chr19.2bit lrg_train.2bit --annotation GRCh38_chr19.gtf.gz --annotation lrg_train.gtf.gz \
  -o "$out" --resume "${@:3}" --description \
  "A finder of protein-coding genes, for human and its relatives. It learnt from one transcript each of about 2,000 human \
genes: those of chr19 and of LRG loci, without BRCA1 and BRCA2. It saw no variants, and does not model missense effects. \
Not for clinical use."
