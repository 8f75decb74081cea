#!/usr/bin/env bash
# usage: venv.sh NAME
# Makes .venv/NAME from requirements/NAME.txt, unless it is up to date. $PYTHON is the interpreter.
set -euo pipefail

name=$1
python=${PYTHON:-python3}
venv=.venv/$name

# Prints a list, and those that it includes.
requirements() {
  cat "requirements/$1"
  sed -n 's/^-r //p' "requirements/$1" | while read -r other; do requirements "$other"; done
}

interpreter=$("$python" -c 'import sys; print(sys.base_prefix, sys.version)')
wanted=$interpreter$'\n'$(requirements "$name.txt")
if [[ -x $venv/bin/python && -f $venv/installed && $(<"$venv/installed") == "$wanted" ]]; then
  exit 0
fi

echo "Setting up $venv"
rm -rf "$venv"
scripts/quietly.sh "venv-$name" "$python" -m venv "$venv"
# Compiling every module would take most of the time, and few of them are ever imported.
scripts/quietly.sh "pip-$name" "$venv/bin/python" -m pip install --no-compile -r "requirements/$name.txt"
# CMake remembers where the last interpreter's headers were.
[[ $name != build ]] || rm -f build/release/{CMakeCache.txt,build.ninja}
echo "$wanted" >"$venv/installed"
