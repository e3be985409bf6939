#!/usr/bin/env bash
# The recipe of @contigs-v1.
# Usage: train-contigs-v1.sh GENOMES OUT [OPTION...], with GENOMES from gather_prokaryotes.py.
set -euo pipefail

dnamamba pretrain "$1"/train/*.2bit --objective contrastive -o "$2" --tokens 1536Mi --save-precision bf16 --resume \
  "${@:3}" --description "An embedding of contigs, for binning. It learnt which stretches of 512 bases belong together \
from 163 bacteria and archaea, whole or in slices, and the genes of 978 more genera."
