#!/usr/bin/env bash
# usage: packages.sh PACKAGE...
# Installs those of the Debian packages that are missing.
set -euo pipefail

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu. Assuming that it has the equivalents of: $*"
  exit 0
fi

missing=()
for package in "$@"; do
  status=$(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null || true)
  grep -qx installed <<<"$status" || missing+=("$package")
done
((${#missing[@]})) || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300)
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "There is no sudo. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  apt=(sudo "${apt[@]}")
fi

echo "Installing ${missing[*]}"
# One unreachable source fails the update, though the others may have all that is needed.
scripts/quietly.sh apt-update "${apt[@]}" update 2>&1 || true
scripts/quietly.sh apt-install "${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
