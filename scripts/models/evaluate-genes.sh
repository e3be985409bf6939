#!/usr/bin/env bash
# Measures @genes-v1 on the test loci and on BRCA1. It takes a minute or two on a GPU.
# Usage: evaluate-genes.sh DATA OUT, where DATA has the folders human/ and variants/.
set -euo pipefail

here=$(dirname "$0") loci=$1/human/lrg_test brca1=$1/variants/brca1 out=$2
mkdir -p "$out/windows"

dnamamba score "${brca1}_region.fa.gz" --variants "${brca1}_findlay2018.vcf.gz" -o "$out/brca1.vcf"
python3 "$here/rank_variants.py" "$out/brca1.vcf" | tee "$out/brca1.tsv"
dnamamba score "$loci.2bit" --variants "$loci.clinvar.vcf.gz" -o "$out/clinvar.vcf"
python3 "$here/rank_variants.py" "$out/clinvar.vcf" "$loci.2bit" "$loci.gtf.gz" | tee "$out/clinvar.tsv"

dnamamba annotate "$loci.2bit" -o "$out/found.gff3"
python3 "$here/compare_genes.py" "$loci.gtf.gz" "$out/found.gff3" | tee "$out/genes.tsv"
for power in {7..20}; do
  dnamamba evaluate -m @genes-v1 "$loci.2bit" --annotation "$loci.gtf.gz" --plus-strand --context $((2 ** power)) \
    -o "$out/windows/$((2 ** power)).tsv"
done
python3 "$here/plot_windows.py" "$out/windows.svg" "$out"/windows/*.tsv
