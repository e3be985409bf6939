#!/usr/bin/env bash
# Collects the genomes that the bundled models are trained on; docs/models.md lists their sources.
# Usage: gather-genomes.sh SLICES OUT, where SLICES holds those that no Debian package has.
set -euo pipefail

slices=$(realpath "$1")
mkdir -p "$2"
out=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

apt-get download smalt-examples maffilter-examples ragout-examples kleborate-examples
for package in ./*.deb; do dpkg -x "$package" .; done
cd usr/share/doc

unpack() { gzip -dc "$1" >"$out/$2.fa"; }
unpack smalt/test/data/hs37chrXtrunc.fa.gz GRCh37_chrX_first_70Mb
unpack smalt/test/data/genome_1.fa.gz plasmodium_falciparum
unpack maffilter/examples/Umaydis/Umaydis.fasta.gz ustilago_maydis
unpack ragout/examples/E.Coli/references/MG1655-K12.fasta.gz escherichia_coli
unpack ragout/examples/S.Aureus/references/COL.fasta.gz staphylococcus_aureus
unpack ragout/examples/V.Cholerae/references/O395.fasta.gz vibrio_cholerae
unpack ragout/examples/H.Pylori/references/G27.fasta.gz helicobacter_pylori
xz -dc kleborate/examples/data/NTUH-K2044.fna.xz >"$out/klebsiella_pneumoniae.fa"

for name in hg38_chr{1,2,17,20,21} mouse_GRCm39_chr19 encode_mouse {bacteria,fungi}_panel yeast_R64_chrIV_chrXII sarscov2; do
  unpack "$slices/$name.fa.gz" "$name"
done
