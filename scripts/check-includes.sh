#!/usr/bin/env bash
# Checks that each folder includes only what its dnamamba_folder() call allows.
# Usage: check-includes.sh BUILD_DIR
set -euo pipefail
cd "$(dirname "$0")/.."

git grep --untracked -nE '^#include ("|<(ATen|c10|torch)/)' -- '*.cpp' '*.hpp' '*.cu' '*.cuh' ':!tests' ':!examples' |
  awk '
    function folder_of(path) { sub(/\/[^\/]*$/, "", path); return path }
    # Each line of the list is a folder, and then all that it may include.
    NR == FNR { for (i = 1; i <= NF; ++i) allowed[$1, $i]; next }
    $2 ~ /^"dnamamba\// { next }
    {
      split($1, place, ":")
      folder = folder_of(place[1])
      included = $2 ~ /^</ ? "libtorch" : folder_of(substr($2, 2))
      if ((folder, included) in allowed) next
      print place[1] ":" place[2] ": " folder " does not use " included > "/dev/stderr"
      failed = 1
    }
    END { exit failed }' "$1/folders.txt" -
