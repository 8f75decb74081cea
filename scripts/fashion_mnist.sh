#!/usr/bin/env bash
# usage: fashion_mnist.sh PYTHON
# Gets Fashion-MNIST to where datasets.load finds it: Debian's package, or else a download.
set -euo pipefail

python=$1
load() { "$python" -c "import feedline; feedline.datasets.load('fashion_mnist', download=$1)"; }

load False 2>/dev/null && exit 0
scripts/packages.sh dataset-fashion-mnist 2>&1 || echo "Downloading Fashion-MNIST instead"
load True 2>&1
