#!/usr/bin/env bash
# usage: loopback_only.sh COMMAND...
# Runs it in a network namespace that has only loopback, where this user may make one.
set -euo pipefail

if unshare --net ip link set lo up 2>/dev/null; then
  exec unshare --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
fi
exec "$@"
