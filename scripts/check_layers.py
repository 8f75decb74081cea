"""Checks that each layer of the C++ code includes only itself and the layers that it stands on.

usage: check_layers.py [ROOT]
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A layer may include those before it.
LAYERS = [
    "base",
    "io",
    "kernels",
    "expr",
    "plan",
    "stages",
    "profile",
    "runtime",
    "api",
    "bindings",
]
# The runtime knows no particular stage, and a profile knows them only by name.
FORBIDDEN = {("runtime", "stages"), ("profile", "stages")}
# The public headers that count as base. The others count as api.
VALUE_TYPES = {"export", "ref", "dtype", "shape", "tensor", "error"}
VALUE_TYPES |= {"options", "stats", "limits", "replicas"}

FOLDERS = ["include", "src", "python/bindings"]
INCLUDE_PATH = ["include", "src", "python"]
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')
PYTHON_HEADER = re.compile(r"(^|/)(Python\.h$|(python3[\d.]*|nanobind|pybind11|numpy)/)")


def layer_of(path: Path) -> str | None:
    """`path` is relative to the root."""
    match path.parts:
        case ("include", "feedline", *_):
            return "base" if path.stem in VALUE_TYPES else "api"
        case ("src", layer, _, *_) if layer in LAYERS[:-1]:
            return layer
        case ("python", "bindings", *_):
            return "bindings"
    return None


def resolve(root: Path, source: Path, header: str) -> Path | None:
    """The project's file that an include means, or None for a system header."""
    for folder in (str(source.parent), *INCLUDE_PATH):
        if (path := root / folder / header).is_file():
            return Path(os.path.relpath(path, root))
    return None


def problems_in(root: Path, source: Path) -> Iterator[str]:
    layer = layer_of(source)
    if layer is None:
        yield f"{source}: is in no layer"
        return
    for number, line in enumerate((root / source).read_text("utf-8").splitlines(), 1):
        if not (found := INCLUDE.match(line)):
            continue
        header = found[1]
        refusal = f"{source}:{number}: {layer} may not include {header}"
        if target := resolve(root, source, header):
            other = layer_of(target)
            if other not in LAYERS[: LAYERS.index(layer) + 1] or (layer, other) in FORBIDDEN:
                yield f"{refusal} ({other or 'no layer'})"
        elif layer != "bindings" and PYTHON_HEADER.search(header):
            yield f"{refusal} (Python)"


def main() -> None:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1]
    sources = sorted(
        path.relative_to(root)
        for folder in FOLDERS
        for path in (root / folder).rglob("*")
        if path.suffix in (".h", ".cc")
    )
    if not sources:
        sys.exit(f"there is no C++ code under '{root}'")
    if problems := [problem for source in sources for problem in problems_in(root, source)]:
        sys.exit("\n".join(problems))
    print(f"{len(sources)} files keep to their layers")


if __name__ == "__main__":
    main()
