#!/usr/bin/env bash
# usage: fuzz.sh SECONDS [TARGET...]
# Runs libFuzzer on each target, or on all. Corpora and findings are kept in build/fuzz.
set -euo pipefail

fuzzer=build/fuzz/tests/cpp/feedline_fuzz
seconds=$1
shift
for target in ${@:-$($fuzzer)}; do
  scripts/quietly.sh "fuzz-$target" "$fuzzer" "$target" "build/fuzz/corpus/$target" \
    -max_total_time="$seconds" -timeout=10 -artifact_prefix="build/fuzz/$target-"
  echo "$target: $(tail -n 1 "build/logs/fuzz-$target.log")"
done
