"""Gives the symbols of an unpacked wheel's bundled libraries names that no other library has.

auditwheel renames only the files. TensorFlow exports its own RE2, zstd, giflib and FarmHash to the
whole process, and the loader would bind the extension to those.

usage: rename_symbols.py FOLDER
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

PREFIX = "feedline_"


def exports(library: Path) -> set[str]:
    table = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    # An absolute symbol is the name of a version.
    return set(re.findall(r"^\w+ [^A] ([^@\s]+)", table, re.MULTILINE))


def main(wheel: Path) -> None:
    (extension,) = wheel.glob("feedline/_core.*.so")
    bundled = list((wheel / "feedline.libs").iterdir())
    names = set().union(*map(exports, bundled))
    # A C++ library may hold its own instance of a template that the others take from libstdc++.
    loaded = subprocess.check_output(["ldd", extension], text=True)
    for system_library in re.findall(r"libstdc\+\+\S* => (\S+)", loaded):
        names -= exports(Path(system_library))
    with tempfile.NamedTemporaryFile("w") as renames:
        renames.writelines(f"{name} {PREFIX}{name}\n" for name in sorted(names))
        renames.flush()
        for library in (extension, *bundled):
            subprocess.check_call(["patchelf", "--rename-dynamic-symbols", renames.name, library])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
