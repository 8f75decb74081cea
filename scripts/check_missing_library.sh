#!/usr/bin/env bash
# Checks that configuring names each missing system library and its Debian package, and no other.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  cat "$work/log" >&2
  echo "missing libraries: $1" >&2
  exit 1
}

# CMake searches only this root. It has fmt, and the header of Highway without its library.
mkdir -p "$work"/root/usr/{include/fmt,include/hwy,lib}
touch "$work"/root/usr/{include/fmt/core.h,lib/libfmt.so,include/hwy/highway.h}
if cmake -S . -B "$work/build" -G Ninja -DCMAKE_FIND_ROOT_PATH="$work/root" \
  -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY}=ONLY >"$work/log" 2>&1; then
  fail "configuring succeeded without them"
fi

for word in Highway libhwy-dev ISA-L libisal-dev xxHash libxxhash-dev Random123 librandom123-dev; do
  grep -qw -- "$word" "$work/log" || fail "the error does not name $word"
done
! grep -q libfmt-dev "$work/log" || fail "the error names libfmt-dev, which is there"
echo "missing libraries: each is named"
