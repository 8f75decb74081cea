"""Gives an unpacked wheel the licences of the code that is bundled in it, or compiled into it.

usage: add_licences.py FOLDER, in the environment that built the wheel, on Debian or Ubuntu.
"""

import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).parents[1]
COMMON = Path("/usr/share/common-licenses")
INTRODUCTION = """\
These are the licences of other projects whose code is in this wheel. They do not cover Feedline.
Debian's files also list terms for packaging, tests and tools, which are not in the wheel.
Where one refers to /usr/share/common-licenses, that text is in common-licenses, beside it.

This software is based in part on the work of the Independent JPEG Group.
"""


def _owner(bundled: Path) -> str:
    """The Debian package of a library, to whose name auditwheel has added a hash."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", bundled.name)
    found = subprocess.check_output(["dpkg-query", "--search", f"*/{name}"], text=True)
    return found.split(":")[0]


def _debian_texts(wheel: Path) -> dict[str, str]:
    # A requirement that ends with its header has no library: all its code is in the extension.
    requirements = (ROOT / "cmake/Dependencies.cmake").read_text()
    header_only = re.findall(r"^feedline_require\(\S+ (\S+) \S+\)$", requirements, re.MULTILINE)
    packages = {*header_only, *map(_owner, (wheel / "feedline.libs").iterdir())}
    texts = {
        f"{package}.txt": Path("/usr/share/doc", package, "copyright").read_text("utf-8")
        for package in packages
    }
    for name in set(re.findall(rf"{COMMON}/([\w.-]*\w)", "".join(texts.values()))):
        texts[f"common-licenses/{name}"] = (COMMON / name).read_text("utf-8")
    return texts


def _installed_text(distribution: str, pattern: str) -> str:
    paths = [path for path in metadata.files(distribution) or [] if path.match(pattern)]
    if not paths:
        sys.exit(f"add_licences.py: {distribution} has no file like {pattern}")
    return paths[0].read_text("utf-8")


def _python_texts() -> dict[str, str]:
    numpy = _installed_text("numpy", "*.dist-info/licenses/LICENSE.txt")
    return {
        "nanobind.txt": _installed_text("nanobind", "*.dist-info/licenses/LICENSE"),
        "robin-map.txt": _installed_text("nanobind", "tsl/robin_map.h").partition("#ifndef")[0],
        "numpy.txt": numpy.partition("\n----")[0],  # The rest is for what NumPy's wheel bundles.
    }


def main(wheel: Path) -> None:
    (information,) = wheel.glob("*.dist-info")
    for name, text in {
        "README.txt": INTRODUCTION,
        **_debian_texts(wheel),
        **_python_texts(),
    }.items():
        path = information / "licenses/bundled" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
