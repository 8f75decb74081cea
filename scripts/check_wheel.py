"""Checks what the wheel and the sdist hold, and what the installed extension loads.

usage: check_wheel.py DIST LIST_OF_SOURCE_FILES ENVIRONMENT
"""

import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

LARGEST_WHEEL = 15_000_000
# Those of the manylinux libraries that Feedline has a use for. Every such system has them.
SYSTEM_LIBRARY = re.compile(r"(ld-linux[\w-]*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z))\.so\.\d")
BUILT_FILE = re.compile(r"feedline\.libs/lib[^/]+\.so[.\d]*|feedline-[^/]+\.dist-info/.+")


def require(condition: object, problem: str) -> None:
    if not condition:
        sys.exit(f"check_wheel.py: {problem}")


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def check_sdist(path: Path, sources: set[str]) -> None:
    with tarfile.open(path) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()} - {"PKG-INFO"}
    require(names == sources, f"the sdist and the sources differ in {sorted(names ^ sources)}")


def check_contents(path: Path, sources: set[str], extension: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        names = {name for name in archive.namelist() if not name.endswith("/")}
    package = {name for name in names if not BUILT_FILE.fullmatch(name)}
    wanted = {
        name.removeprefix("python/") for name in sources if name.startswith("python/feedline/")
    }
    wanted |= {f"feedline/{extension.name}", "feedline/py.typed", "feedline/_core.pyi"}
    require(package == wanted, f"the wheel and the sources differ in {sorted(package ^ wanted)}")
    require(any("/licenses/bundled/libjpeg" in name for name in names), "the licences are missing")
    require("manylinux" in path.name, f"{path.name} has no manylinux tag")
    require(path.stat().st_size < LARGEST_WHEEL, f"the wheel has {path.stat().st_size} bytes")


def check_extension(extension: Path) -> None:
    bundled = extension.resolve().parents[1] / "feedline.libs"
    loaded = re.findall(r"(\S+) => (\S+)", output("ldd", extension))
    require(loaded, "ldd lists no library")
    for name, path in loaded:
        is_bundled = Path(path).resolve().parent == bundled
        require(is_bundled or SYSTEM_LIBRARY.fullmatch(name), f"it loads {name} from {path}")
    for library in (extension, *bundled.iterdir()):
        sections = output("readelf", "--sections", "--wide", library)
        require(".symtab" not in sections, f"{library.name} is not stripped")
    # What it takes from the system has a version. Anything else could come from TensorFlow.
    imports = re.findall(r" U ([^@\s]+)$", output("nm", "--dynamic", extension), re.MULTILINE)
    require(imports, "nm lists no symbol")
    exposed = [name for name in imports if not name.startswith(("feedline_", "Py", "_Py"))]
    require(not exposed, f"another package could supply {exposed}")


def check_command(environment: Path, version: str) -> None:
    command = environment / "bin/feedline"
    require(command.exists(), "the wheel installs no feedline command")
    printed = output(command, "--version")
    require(version in printed.split(), f"feedline --version prints {printed!r}")


def main(dist: Path, listing: Path, environment: Path) -> None:
    (wheel,), (sdist,) = dist.glob("*.whl"), dist.glob("*.tar.gz")
    sources = set(listing.read_text().splitlines())
    find = "from feedline import _core; print(_core.__file__)"
    extension = Path(output(environment / "bin/python", "-I", "-c", find).strip())
    check_sdist(sdist, sources)
    check_contents(wheel, sources, extension)
    check_extension(extension)
    check_command(environment, wheel.name.split("-")[1])
    print(f"wheel: {wheel.name} is self-contained, in {wheel.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
