#!/usr/bin/env bash
# Writes a self-contained wheel and an sdist to dist/.
set -euo pipefail

unset PYTHONPATH
work=build/packaging
rm -rf dist build/wheel "$work"
mkdir -p "$work/icu"
PATH=$PWD/.venv/wheel/bin:$PATH:/usr/sbin

# With the compiler, headers and folder depth of the release preset, ccache has every object already.
# So this runs in the preset's environment, and borrows the packaging tools.
PYTHONPATH=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))') \
  SKBUILD_BUILD_DIR=build/wheel CXX=${CXX:-c++} CMAKE_CXX_COMPILER_LAUNCHER=ccache \
  CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1 \
  .venv/build/bin/python -m build --no-isolation --sdist --wheel --outdir "$work/plain"

# ICU links 30 MB of locales and converters. Feedline only maps case, whose tables are in the code
# of libicuuc, so the wheel gets an empty data package. Debian's static ICU cannot go in a module.
icu=$(sed -n 's/^ICU_LIBRARY:FILEPATH=//p' build/wheel/CMakeCache.txt)
soname=$(patchelf --print-needed "$icu" | grep libicudata)
(
  cd "$work/icu"
  icupkg new empty.dat
  genccode --assembly gcc --entrypoint "icudt${soname##*.}" empty.dat
  "${CXX:-c++}" -shared -s -z noexecstack -Wl,-soname,"$soname" empty_dat.[sS] -o "$soname"
)

AUDITWHEEL_LD_LIBRARY_PATH=$PWD/$work/icu \
  auditwheel repair --zip-compression-level 0 --wheel-dir "$work/repaired" "$work"/plain/*.whl
wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl
python scripts/rename_symbols.py "$work"/unpacked/*
.venv/build/bin/python scripts/add_licences.py "$work"/unpacked/*
mkdir dist
wheel pack --dest-dir dist "$work"/unpacked/*
mv "$work"/plain/*.tar.gz dist
