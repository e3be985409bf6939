#!/usr/bin/env bash
# Fine-tunes on each task of the GUE benchmark with three seeds, and prints the test MCC and calibration error.
# Usage: tune-tasks.sh TASKS OUT [OPTION...], with gue_NAME.{train,dev,test}.csv.gz in TASKS.
set -euo pipefail
tasks=$1 out=$2

for table in "$tasks"/gue_*.train.csv.gz; do
  stem=${table%.train.csv.gz}
  for seed in 1 2 3; do
    model=$out/${stem##*/gue_}-$seed
    dnamamba finetune --table "$table" --valid "$stem.dev.csv.gz" -o "$model" --seed $seed --resume "${@:3}"
    dnamamba evaluate -m "$model" --table "$stem.test.csv.gz" |
      awk -v run="${model##*/}" '$1 == "mcc" || $1 == "calibration_error" { run = run "\t" $3 } END { print run }'
  done
done
