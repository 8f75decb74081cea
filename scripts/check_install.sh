#!/usr/bin/env bash
# Checks that `pip install .` into a fresh environment works away from the checkout.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH
"${PYTHON:-python3}" -m venv "$work/venv"

# With the compiler and the folder depth of the release preset, ccache has the engine already.
rm -rf build/wheel
SKBUILD_BUILD_DIR=build/wheel CXX=${CXX:-c++} CMAKE_CXX_COMPILER_LAUNCHER=ccache \
  CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1 \
  scripts/quietly.sh pip-install "$work/venv/bin/python" -m pip install .

cd "$work"
venv/bin/python - <<'EOF'
import sys
from pathlib import Path

import feedline as tf

package = Path(tf.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert (package / "py.typed").is_file()
dataset = tf.data.Dataset.range(5).map(lambda x: x * x).batch(3)
batches = [batch.tolist() for batch in dataset.as_numpy_iterator()]
assert batches == [[0, 1, 4], [9, 16]], batches
print(f"pip install: feedline {tf.__version__} works")
EOF
