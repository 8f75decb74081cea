"""Runs clang-tidy on those of the files that it has not already found clean.

The sources of a layer are checked together, since the standard headers take most of the time.
A clean result is remembered in the user's cache folder, under a hash of the tool's version, its
configuration, the compiler flags, the file and the project's headers that the file includes.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "feedline", "clang-tidy")
OPTIONS = ["--quiet", "--warnings-as-errors=*", "--extra-arg=-Wno-unknown-warning-option"]
# For files that the build lacks: the examples, which are built against an installed copy.
USER_COMMAND = ["c++", "-std=c++20", "-Wall", "-Wextra", f"-I{ROOT / 'include'}"]


def compile_commands(build: Path) -> dict[Path, list[str]]:
    """The compiler and the flags of each source."""
    commands = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        file = Path(entry["file"])
        is_joined = file.parent.name == "Unity"
        for source in re.findall('#include "(.*)"', file.read_text()) if is_joined else [file]:
            commands[Path(source).resolve()] = words[: words.index("-o")]
    return commands


def translation_units(
    sources: list[Path], commands: dict[Path, list[str]], folder: Path
) -> dict[Path, list[str]]:
    """Files that together include every source, written to `folder`, with their commands."""
    groups: dict[tuple[str, tuple[str, ...]], list[Path]] = {}
    for source in sources:
        parts = source.with_suffix("").relative_to(ROOT).parts
        command = tuple(commands.get(source, USER_COMMAND))
        # Highway includes such a file again for each further target, which shows nothing new.
        if "#define HWY_TARGET_INCLUDE" in source.read_text():
            command += ("-DHWY_COMPILE_ONLY_STATIC",)
        groups.setdefault(("_".join(parts[:2]), command), []).append(source)
    folder.mkdir(exist_ok=True)
    units = {}
    # The largest go first, so that no core is left to finish one alone.
    for (stem, command), members in sorted(groups.items(), key=lambda item: -len(item[1])):
        unit = members[0]
        if len(members) > 1:
            unit = folder / f"{stem}_{hashlib.sha256(members[0].name.encode()).hexdigest()[:8]}.cc"
            unit.write_text(
                "".join(f'#include "{os.path.relpath(member, folder)}"\n' for member in members)
            )
        units[unit] = list(command)
    return units


def inputs(source: Path, command: list[str]) -> list[Path]:
    """The source, its headers other than the system's, and the configurations that apply."""
    rule = subprocess.check_output([*command, "-MM", source], text=True)
    files = {Path(name).resolve() for name in shlex.split(rule.replace("\\\n", " "))[1:]}
    configurations = {folder / ".clang-tidy" for file in files for folder in file.parents}
    return sorted(files | set(filter(Path.is_file, configurations)))


def cache_key(version: str, source: Path, command: list[str]) -> str:
    contents = [
        f"{path} {hashlib.sha256(path.read_bytes()).hexdigest()}"
        for path in inputs(source, command)
    ]
    text = "\n".join([version, *OPTIONS, *command, str(source), *contents])
    # Without the root, so that checkouts share results.
    return hashlib.sha256(text.replace(str(ROOT), "").encode()).hexdigest()


def check(tool: str, version: str, source: Path, command: list[str]) -> str:
    """Returns "cached", "clean" or "failed", and prints any findings."""
    try:
        key = cache_key(version, source, command)
        if (CACHE / key).exists():
            return "cached"
        result = subprocess.run(
            [tool, *OPTIONS, source, "--", *command[1:]], capture_output=True, text=True
        )
        if result.returncode:
            print(f"{source}: failed\n{result.stdout}{result.stderr}", flush=True)
            return "failed"
        if key == cache_key(version, source, command):  # Or it was edited meanwhile.
            (CACHE / key).touch()
        return "clean"
    except subprocess.CalledProcessError:  # The compiler has said why.
        return "failed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--build", type=Path, default=ROOT / "build" / "release")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--tool", default="clang-tidy-19")
    arguments = parser.parse_args()

    tool = arguments.tool
    about = subprocess.check_output([tool, "--version"], text=True)
    version = "\n".join(line for line in about.splitlines() if "Host CPU" not in line)
    commands = compile_commands(arguments.build)
    sources = [file.resolve() for file in arguments.files]
    CACHE.mkdir(parents=True, exist_ok=True)
    units = translation_units(sources, commands, arguments.build / "tidy")
    print(f"{tool} on {len(sources)} files, as {len(units)} units", flush=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(lambda unit: check(tool, version, unit, units[unit]), units))
    print(", ".join(f"{results.count(kind)} {kind}" for kind in ("cached", "clean", "failed")))
    sys.exit("failed" in results)


if __name__ == "__main__":
    main()
