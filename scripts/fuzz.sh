#!/usr/bin/env bash
# Fuzzes our parsers under ASan and UBSan. Corpora, logs and findings stay in build-fuzz/, and a later run goes on.
# Usage: fuzz.sh [SECONDS [PARSER...]]
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:-600}
parsers=("${@:2}")
((${#parsers[@]})) || parsers=(sequences 2bit bed annotation table taxdump index safetensors model-json)

scripts/install-packages.sh sanitize
cmake --preset fuzz --log-level=NOTICE
cmake --build build-fuzz --target fuzz_parsers
cd build-fuzz

# Usage: seed PARSER TEXT..., with escapes as printf reads them.
seed() {
  mkdir -p "corpus/$1"
  for text in "${@:2}"; do
    ((++seeds))
    printf %b "$text" >"corpus/$1/seed-$seeds"
  done
}
seeds=0
seed sequences '>a one\nACGTNacgu\nRY\n>b/1\r\n\r\n' '\xef\xbb\xbf@a\nAC\nGT\n+a\n@I\nII\n@b\n\n+\n\n' \
  '@SQ\tSN:1\tLN:9\nr\t16\t1\t1\t30\t4M\t*\t0\t0\tACGT\tIIII\n'
gzip -c corpus/sequences/seed-1 >corpus/sequences/seed-gzip
zstd -qc corpus/sequences/seed-2 >corpus/sequences/seed-zstd
seed 2bit 'L\0\0\0\0\01\0\0\0\0\0\0\0\01x\x16\0\0\0\05\0\0\0\01\0\0\0\01\0\0\0\02\0\0\0\01\0\0\0\0\0\0\0\03\0\0\0\0\0\0\0\x1b\x40' \
  'B\0\0\0\01\0\0\0\01\0\0\0\0\01x\0\0\0\0\0\0\0\x1a\0\0\0\04\0\0\0\0\0\0\0\0\0\0\0\0\x1b'
seed bed 'track name=x\n#note\n1\t0\t10\tname\t0\t-\ttrain\nchr2 1 7 . 0 + valid\n'
seed annotation '1\t.\texon\t7\t21\t.\t+\t.\tgene_id "g"; transcript_id "t";\n1\t.\tCDS\t8\t16\t.\t+\t0\tgene_id "g"; transcript_id "t";\n' \
  '##gff-version 3\nchr2\t.\tregion\t1\t7\t.\t+\t.\tIs_circular=true\nchr%32\t.\tmRNA\t1\t7\t.\t-\t.\tID=t;Parent=g\nchr2\t.\tCDS\t1\t7\t.\t-\t1\tParent=t,u\n'
seed table 'Title\n\nid,Sequence,label,split\n"a,""b""",ACGT,1,train\n' 'chrom;start;end;strand;label\n1;0;9;-;x\n' \
  '1\t2\t8\tx\t0\t+\ttest\n' 'name\tvalue\nchr2\t0.5\n' 'sep=,\nclass,file,parent\na,a.fa,b\n'
seed taxdump '1\t|\t1\t|\tno rank\t|\n2|1|superkingdom|\n3|2|species|\n4|3|strain|\n\f2|B||scientific name|\n3|B c||scientific name|\n\f9|4|\n'
header='{"entries.0":{"dtype":"I32","shape":[1,16],"data_offsets":[0,64]},"taxa.0":{"dtype":"I32","shape":[2],"data_offsets":[64,72]}}'
seed index "\x80\0\0\0\0\0\0\0$(printf %-128s "$header")\x11\0\0\x01\x12\0\0\x02$(printf '\\x00%.0s' {1..56})\x01\0\0\0\x02\0\0\0"
seed safetensors '\x36\0\0\0\0\0\0\0{"a":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}}12345678'
seed model-json '{"model_type":"mamba","hidden_size":8,"num_hidden_layers":1,"vocab_size":16,"state_size":16}' \
  '{"model_type":"caduceus","d_model":8,"n_layer":1,"vocab_size":16,"rcps":true,"bidirectional":true,"ssm_cfg":{}}'
for model in ../tests/format-1/{taxa,hybrid,aligned-regression}; do
  for name in config dnamamba; do cp "$model/$name.json" "corpus/model-json/${model##*/}-$name"; done
done

for parser in "${parsers[@]}"; do
  if ! DNAMAMBA_PARSER=$parser bin/fuzz_parsers "corpus/$parser" -max_total_time="$seconds" -timeout=10 -max_len=8192 \
    -artifact_prefix="$parser-" -close_fd_mask=2 2>"$parser.log"; then
    tail -n 60 "$parser.log" >&2
    exit 1
  fi
  echo "$parser: $(tail -n 1 "$parser.log")"
done
