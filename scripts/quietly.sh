#!/usr/bin/env bash
# usage: quietly.sh NAME COMMAND...
# Runs a command with its output in build/logs/NAME.log, which is shown if the command fails.
set -euo pipefail

log=build/logs/$1.log
shift
mkdir -p build/logs
"$@" >"$log" 2>&1 || {
  status=$?
  cat "$log" >&2
  echo "Failed: $*" >&2
  exit "$status"
}
