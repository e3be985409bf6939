#!/usr/bin/env bash
# Collects the genomes that @base-v1 and @reads-v1 are trained on; docs/models.md lists their sources.
# Usage: gather-genomes.sh SLICES OUT, where SLICES holds those that no Debian package has.
set -euo pipefail

slices=$(realpath "$1")
mkdir -p "$2"
out=$(realpath "$2")
cp "$(dirname "$0")/classes.csv" "$out"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

apt-get download smalt-examples maffilter-examples ragout-examples kleborate-examples
for package in ./*.deb; do dpkg -x "$package" .; done
cd usr/share/doc

unpack() { gzip -dc "$1" >"$out/$2.fa"; }
unpack smalt/test/data/hs37chrXtrunc.fa.gz GRCh37_chrX_first_70Mb
# The human rows of an alignment of apes, as one contig with a gap between blocks.
gzip -dc maffilter/examples/Gorilla/Compara.*.maf.gz |
  awk 'BEGIN { print ">22" } $2 == "Hsap.22" { gsub("-", "", $7); print $7 "NNNNNNNNNN" }' >"$out/GRCh37_chr22_aligned.fa"
unpack smalt/test/data/genome_1.fa.gz Plasmodium_falciparum
unpack maffilter/examples/Umaydis/Umaydis.fasta.gz Ustilago_maydis
unpack ragout/examples/E.Coli/references/MG1655-K12.fasta.gz Escherichia_coli
unpack ragout/examples/S.Aureus/references/COL.fasta.gz Staphylococcus_aureus
unpack ragout/examples/V.Cholerae/references/O395.fasta.gz Vibrio_cholerae
unpack ragout/examples/H.Pylori/references/G27.fasta.gz Helicobacter_pylori
xz -dc kleborate/examples/data/NTUH-K2044.fna.xz >"$out/Klebsiella_pneumoniae.fa"
unpack "$slices/yeast_R64_chrIV_chrXII.fa.gz" Saccharomyces_cerevisiae
for name in hg38_chr{1,2,17,20,21} encode_{human,mouse} mouse_GRCm39_chr19 sarscov2; do
  unpack "$slices/$name.fa.gz" "$name"
done
# A panel's records are named Genus_species.N.
gzip -dc "$slices"/{bacteria,fungi}_panel.fa.gz |
  awk -v out="$out" -F '[>.]' '/^>/ { file = out "/" $2 ".fa" } { print > file }'
