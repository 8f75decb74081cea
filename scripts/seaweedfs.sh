#!/usr/bin/env bash
# Installs SeaweedFS, the S3 server of the integration tests, in .venv/seaweedfs.
set -euo pipefail

prefix=$PWD/.venv/seaweedfs
[[ ! -x $prefix/bin/weed ]] || exit 0
if ! command -v micromamba >/dev/null; then
  echo "SeaweedFS is installed with micromamba, which is missing" >&2
  exit 1
fi
echo "Setting up .venv/seaweedfs"
rm -rf "$prefix"
# Some later versions, such as 4.18, hold back writes for their first 15 s.
scripts/quietly.sh seaweedfs micromamba create -y -p "$prefix" -c conda-forge seaweedfs=4.09
