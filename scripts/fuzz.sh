#!/usr/bin/env bash
# usage: fuzz.sh SECONDS JOBS [TARGET...]
# Runs libFuzzer on each target, or on all, and fails if any has a finding. Corpora and findings are
# kept in build/fuzz.
set -euo pipefail

export fuzzer=build/fuzz/tests/cpp/feedline_fuzz seconds=$1
jobs=$2
shift 2

fuzz_one() {
  scripts/quietly.sh "fuzz-$1" "$fuzzer" "$1" "build/fuzz/corpus/$1" \
    -max_total_time="$seconds" -timeout=10 -artifact_prefix="build/fuzz/$1-" || return 1
  echo "$1: $(tail -n 1 "build/logs/fuzz-$1.log")"
}
export -f fuzz_one

echo "${*:-$($fuzzer)}" | xargs -n 1 -P "$jobs" bash -c 'fuzz_one "$0"'
