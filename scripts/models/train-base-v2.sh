#!/usr/bin/env bash
# The recipe of @base-v2, which is the default one: eight minutes on an H200.
# Usage: train-base-v2.sh HUMAN OUT [OPTION...], with HUMAN from gather_human.py.
set -euo pipefail

dnamamba pretrain "$1"/train/*.2bit --valid "$1/GRCh37_chr21.2bit" -o "$2" --save-precision bf16 --resume "${@:3}" \
  --description "A model of human DNA, not of the whole genome. It saw chr19, chr20, the first 70 Mb of chrX, 21.6 Mb of \
chr22, and 106 Mb of stretches and gene loci from all over. Some overlap. chr21 and 61 test loci were held out."
