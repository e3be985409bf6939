#!/usr/bin/env bash
# Fine-tunes on four tasks of the GUE benchmark with three seeds, and prints each test MCC.
# Usage: tune-tasks.sh TASKS OUT [OPTION...], with gue_NAME.{train,dev,test}.csv.gz in TASKS.
set -euo pipefail
tasks=$1 out=$2

# Chosen on the dev sets. Promoters are aligned at their start of transcription, and binding sites have no strand.
declare -A settings=(
  [prom_core_all]="--aligned --epochs 4 --batch-tokens 17920"
  [prom_300_tata]="--aligned --epochs 4"
  [human_tf0]="--strand both --epochs 4 --batch-tokens 12928"
  [mouse_tf0]="--strand both --epochs 6"
)

for task in "${!settings[@]}"; do
  read -ra options <<<"${settings[$task]}"
  for seed in 1 2 3; do
    dnamamba finetune --table "$tasks/gue_$task.train.csv.gz" --valid "$tasks/gue_$task.dev.csv.gz" \
      -o "$out/$task-$seed" --seed $seed --lr 3e-3 --patience 20 --resume "${options[@]}" "${@:3}"
    dnamamba evaluate -m "$out/$task-$seed" --table "$tasks/gue_$task.test.csv.gz" |
      awk -v run="$task\t$seed" '$1 == "mcc" { print run "\t" $3 }'
  done
done
