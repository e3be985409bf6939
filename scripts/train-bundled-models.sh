#!/usr/bin/env bash
# The recipe of @base-v1 and @reads-v1: about five minutes on an H100.
# Usage: train-bundled-models.sh GENOMES OUT [OPTION...], with GENOMES from gather-genomes.sh.
set -euo pipefail

mkdir -p "$2"
out=$(realpath "$2")
cd "$1"
shared=(--batch-tokens 256Ki --save-precision bf16 --resume "${@:3}")
human=(GRCh37_chrX_first_70Mb.fa hg38_chr{1,2,17,20,21}.fa)

dnamamba pretrain "${human[@]}" -o "$out/base-v1" --mixer mamba1 --tokens 1Gi "${shared[@]}" --description \
  "A starter model of human DNA, not a whole-genome model. It saw the first 70 Mb of GRCh37 chrX and five slices \
of GRCh38 (chr1, 2, 17, 20 and 21; 7.3 Mb in all), less a held-out tenth of each."

classes=()
add_class() { for file in "${@:2}"; do classes+=(--class "$1=$file"); done; }
add_class human "${human[@]}"
add_class mouse mouse_GRCm39_chr19.fa encode_mouse.fa
add_class bacteria bacteria_panel.fa escherichia_coli.fa staphylococcus_aureus.fa vibrio_cholerae.fa \
  helicobacter_pylori.fa klebsiella_pneumoniae.fa
add_class fungi fungi_panel.fa yeast_R64_chrIV_chrXII.fa ustilago_maydis.fa
add_class plasmodium plasmodium_falciparum.fa
add_class sars-cov-2 sarscov2.fa

dnamamba finetune -m "$out/base-v1" "${classes[@]}" -o "$out/reads-v1" --length 512 --min-length 50 \
  --tokens 512Mi --lr 2e-3 "${shared[@]}" --description \
  "A starter read classifier, fine-tuned from base-v1 on error-free windows of: the human sequence of base-v1; \
5.7 Mb of mouse; slices of 44 bacterial species and five whole genomes; slices of six fungi, two yeast chromosomes \
and Ustilago maydis; Plasmodium falciparum; one SARS-CoV-2 genome; less a held-out tenth of each. \
Its confidence is not calibrated. Not for clinical use."
