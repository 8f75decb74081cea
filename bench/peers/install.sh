#!/usr/bin/env bash
# Makes .venv/peers. If the list does not install as a whole, it installs what it can, line by line.
set -uo pipefail

scripts/venv.sh peers && exit
grep -v '^#' requirements/peers.txt | while read -r requirement; do
  scripts/quietly.sh pip-peer .venv/peers/bin/python -m pip install --no-compile "$requirement" ||
    echo "Going on without $requirement"
done
