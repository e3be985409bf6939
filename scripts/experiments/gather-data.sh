#!/usr/bin/env bash
# Makes the studies' data from Debian's packages; docs/benchmarks/studies.md says what each file is.
# Usage: gather-data.sh OUT. It needs sox.
set -euo pipefail

mkdir -p "$1"
out=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

apt-get download smalt-examples maffilter-examples bible-kjv bible-kjv-text asterisk-core-sounds-en-wav
for package in ./*.deb; do dpkg -x "$package" .; done

(echo '>chrX' && gzip -dc usr/share/doc/smalt/test/data/hs37chrXtrunc.fa.gz | tail -n +2 | tr -cd ACGTacgt && echo) >"$out/chrX.fa"
printf 'chrX\t59615937\t66239930\n' >"$out/chrX-last-tenth.bed"

# Every tenth run of 100 aligned blocks is for testing and the next for validation, so no ape trains on what another
# is tested on.
gzip -dc usr/share/doc/maffilter/examples/Gorilla/Compara.*.maf.gz | awk -v out="$out" '
  BEGIN { name["Hsap"] = "human"; name["Ptro"] = "chimpanzee"; name["Ggor"] = "gorilla"; name["Ppyg"] = "orangutan" }
  $1 == "a" { region = int(blocks / 100); ++blocks }
  $1 == "s" && (ape = name[substr($2, 1, 4)]) {
    if (started[ape, region]++ == 0)
      print ">" (region % 10 == 0 ? "test" : region % 10 == 1 ? "valid" : "train") region > (out "/" ape ".fa")
    gsub("-", "", $7)
    print $7 > (out "/" ape ".fa")
  }'

usr/bin/bible -p usr/lib -f gen1:1-rev22:21 | cut -d ' ' -f 2- >"$out/text.txt"
mapfile -t prompts < <(find usr/share/asterisk/sounds -name '*.wav' -not -path '*/silence/*' | LC_ALL=C sort)
sox --no-dither "${prompts[@]}" -t raw -e mu-law -b 8 "$out/speech.ulaw"
