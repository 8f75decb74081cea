#!/usr/bin/env bash
# Checks the wheel and `pip install git+file://...`, each in a new environment away from the checkout.
set -euo pipefail

root=$PWD
work=$(mktemp -d)
trap 'wait; rm -rf "$work"' EXIT
unset PYTHONPATH

install() {
  "${PYTHON:-python3}" -m venv "$work/$1"
  scripts/quietly.sh "install-$1" "$work/$1/bin/python" -m pip install --no-compile "$2"
}

# pip takes what is committed, so it gets a repository of the files as they are now.
git init --quiet "$work/repository"
git ls-files --cached --others --exclude-standard | sort -u |
  while read -r file; do [[ ! -f $file ]] || echo "$file"; done >"$work/files"
xargs -d '\n' cp --parents --target-directory "$work/repository" <"$work/files"
git -C "$work/repository" add --all --force
git -C "$work/repository" -c user.name=check -c user.email=check@localhost -c commit.gpgsign=false \
  commit --quiet --no-verify --message "The working tree"

# pip clones under TMPDIR. At the folder depth of the release preset, ccache has the engine already.
TMPDIR=$work SKBUILD_BUILD_DIR=build/wheel CXX=${CXX:-c++} CMAKE_CXX_COMPILER_LAUNCHER=ccache \
  CCACHE_BASEDIR=$work CCACHE_NOHASHDIR=1 install git "git+file://$work/repository" &
from_git=$!

scripts/quietly.sh wheel scripts/wheel.sh
install wheel dist/*.whl
.venv/wheel/bin/python scripts/check_wheel.py dist "$work/files" "$work/wheel"

cd "$work"
cat >user.py <<'END'
import feedline as tf
from typing_extensions import assert_type

batches = assert_type(tf.data.Dataset.range(3).batch(2), tf.data.Dataset)
assert_type(batches.explain(), str)
batches.explain(1)  # type: ignore[call-arg]
END
"$root/.venv/lint/bin/mypy" --strict --no-error-summary --python-executable wheel/bin/python user.py
echo "wheel: mypy sees its types"

wait "$from_git"
awk '/^```python$/ { inside = 1; next } inside && /^```$/ { exit } inside' "$root/README.md" >example.py
grep -q feedline example.py
# The wheel has none of ICU's data, and must map every character as the system's ICU does.
cat >cases.py <<'END'
import feedline as tf

text = "ΟΔΟΣ " + " ".join(chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000)
for in_case in (tf.strings.lower, tf.strings.upper):
    print(in_case(text, "utf-8").numpy().hex())
END
for source in wheel git; do
  "$source/bin/python" example.py
  "$source/bin/python" cases.py >"$source.cases"
  echo "$source: the README's first example runs"
done
cmp wheel.cases git.cases
