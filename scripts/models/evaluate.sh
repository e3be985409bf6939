#!/usr/bin/env bash
# Measures the bundled classifier, and models grafted on it, beside Kraken 2: the figures of docs/benchmarks/classifier.md.
# Usage: evaluate.sh TAXA READS OUT, with TAXA from gather_taxa.py and the real READS that the page lists.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
taxa=$(realpath "$1") reads=$(realpath "$2")
mkdir -p "$3"
cd "$3"

graft() { dnamamba finetune "${@:2}" -o "$1" --resume --quiet; }
simulate() { python3 "$here/simulate_reads.py" "$@"; }
tally() { python3 "$here/tally_calls.py" "$taxa/taxdump"; }
classify() { dnamamba classify "$@" --unpaired --quiet; }
# Usage: relabel SET TAXID < FASTQ
relabel() { awk -v name="$1:$2:" 'NR % 4 == 2 { print ">" name NR "\n" $0 }'; }

graft own --samples "$taxa/whole.tsv" --taxonomy "$taxa/taxdump"
graft new --samples "$taxa/new.tsv" --taxonomy "$taxa/taxdump"
graft with-host -m @reads-v2 --class human="$taxa/GRCh37_chr20.fa.gz"
[[ -d kraken ]] || python3 "$here/build_kraken_database.py" "$taxa/whole.tsv" "$taxa/taxdump" kraken >&2

simulate "$taxa/test.tsv" 1000 500 >simulated.fa
{
  cat simulated.fa
  gzip -dc "$reads/spneumoniae_illumina.fq.gz" | relabel "real_pneumococcus" 1313
  gzip -dc "$reads/human_illumina_wgs.fq.gz" | relabel "real_human" 9606
  # A Zymo read is named after the species that it aligns to.
  gzip -dc "$reads/zymo_nanopore.fa.gz" | awk -F '[>.\t]' 'NR == FNR { taxids[$1] = $3; next }
    /^>/ { kept = $2 in taxids; if (kept) print ">real_Zymo:" taxids[$2] ":" FNR; next } kept' "$taxa/whole.tsv" -
} >test.fa
for model in own @reads-v2; do
  echo "== $model"
  classify -m "$model" test.fa --format kraken | tally
done
echo "== Kraken 2"
kraken2 --db kraken test.fa 2>/dev/null | tally
echo "== 20 new genomes, grafted on"
simulate "$taxa/new.tsv" 1000 500 | classify -m new - --format kraken | tally

echo "== verdicts"
for file in "$reads"/*; do
  echo "$(basename "$file"): $(dnamamba classify "$file" 2>&1 >/dev/null | sed -n 's/^verdict: //p')"
done

echo "== total variation of a mix of ten species"
for set in known_genomes other_strains; do
  # Each species has two thirds of the reads of the one before.
  awk -F : -v set=">$set,short" '/^>/ { if ($1 == set && !($2 in left)) left[$2] = species++ < 10 ? 1000 * (2 / 3) ^ (species - 1) : 0
    kept = $1 == set && left[$2]-- >= 1 } kept' simulated.fa >mix.fa
  classify mix.fa --abundance mix.tsv -o /dev/null
  awk -F '[:\t]' -v set="$set" 'NR == FNR { if (/^>/) { counts[$2]++; total++ } next }
    $2 in counts { truth = counts[$2] / total; shared += $4 < truth ? $4 : truth } END { print set, 1 - shared }' mix.fa mix.tsv
done

echo "== the domain with most of the estimated share, for each unseen genome as a sample"
awk -F '\t' 'NR > 1 && $3 !~ /^(known genomes|other strains)$/ { print $2, $3 ~ /^unseen/ ? "prokaryotes" : "eukaryotes" }' "$taxa/test.tsv" |
  while read -r taxid group; do
    for kind in short long; do
      grep -A 1 --no-group-separator ",$kind:$taxid:" simulated.fa | classify - --abundance alone.tsv -o /dev/null
      awk -F '\t' -v name="$group,$kind:$taxid" '$3 == "superkingdom" && $4 > 0.5 { domain = $2 }
        END { print "C\t" name "\t" domain + 0 }' alone.tsv
    done
  done | tally

echo "== short reads kept by --drop human"
printf 'file\ttaxid\tset\n%s\t9606\tchr20\n' "$taxa/GRCh37_chr20.fa.gz" >host.tsv
{
  simulate host.tsv 50000 0
  grep -A 1 --no-group-separator -E '^>(known_genomes|other_strains|unseen_[a-z]*),short' simulated.fa
} >hosted.fa
for how in "-m with-host" --approximate; do
  read -ra options <<<"$how"
  classify "${options[@]}" hosted.fa --drop human --reads-out kept.fa --force -o /dev/null
  awk -F : -v how="$how" '/^>/ { NR == FNR ? all[$1]++ : kept[$1]++ }
    END { for (set in all) printf "%s\t%s\t%d\t%.3f\n", how, substr(set, 2), all[set], 100 * kept[set] / all[set] }' hosted.fa kept.fa
done

classify simulated.fa --confidence 0.5 | python3 "$here/plot_calibration.py" "$taxa/taxdump" calibration.svg
