"""Writes paths and values as Python source. A user's text only ever enters it through `repr`."""

import os
import re
import string
from collections.abc import Mapping, Sequence
from typing import Any

from feedline import _listing
from feedline._cli.sources import grouped
from feedline._file_systems import is_url

IMPORT = "import feedline as tf"
_MOST_LISTED = 4
_LINE_WIDTH = 100


def path_literal(path: str) -> str:
    """Bytes, for a name that is not UTF-8."""
    try:
        path.encode()
    except UnicodeError:
        return repr(os.fsencode(path))
    return repr(path)


def _escaped(text: str) -> str:
    return re.sub(r"[*?[\\]", r"\\\g<0>", text)


def common_ends(paths: Sequence[str]) -> tuple[str, str]:
    """What they all start and end with, cutting no number in two."""
    start = os.path.commonprefix(list(paths))  # noqa: RUF071
    end = os.path.commonprefix([path[len(start) :][::-1] for path in paths])[::-1]  # noqa: RUF071
    return start.rstrip(string.digits), end.lstrip(string.digits)


def _common_pattern(paths: Sequence[str]) -> str:
    return "*".join(map(_escaped, common_ends(paths)))


def _patterns(paths: Sequence[str], is_whole: bool) -> list[str]:
    """They match just these paths, unless those are only some of the files that are meant."""

    def fits(pattern: str, group: Sequence[str]) -> bool:
        matches = map(os.path.normpath, _listing.matching_paths(pattern))
        return set(matches) == set(map(os.path.normpath, group))

    patterns = []
    for (folder, extension), group in grouped(
        paths, lambda path: (os.path.dirname(path), os.path.splitext(path)[1].rstrip(string.digits))
    ).items():
        if not is_whole:
            patterns.append(os.path.join(_escaped(folder), f"*{_escaped(extension)}"))
        elif len(group) > 1 and fits(pattern := _common_pattern(group), group):
            patterns.append(pattern)
        else:
            patterns += map(_escaped, group)
    return patterns


def _list_literal(items: Sequence[str]) -> str:
    if sum(len(item) + 2 for item in items) < _LINE_WIDTH - 30:
        return f"[{', '.join(items)}]"
    return "[\n" + "".join(f"    {item},\n" for item in items) + "]"


def files_statement(paths: Sequence[str], is_whole: bool = True) -> str:
    """Makes `files` a list of the paths."""
    has_queries = any(is_url(path) and "?" in path for path in paths)
    if len(paths) > _MOST_LISTED and not has_queries:
        patterns = _patterns(paths, is_whole)
        if len(patterns) < len(paths):
            return f"files = tf.io.gfile.glob({_list_literal([*map(path_literal, patterns)])})"
    return f"files = {_list_literal([*map(path_literal, paths)])}"


def call_literal(function: str, first: str, arguments: Mapping[str, Any]) -> str:
    """The values are those that `ast.literal_eval` gives."""
    given = (f"{name}={value!r}" for name, value in arguments.items())
    return f"{function}({', '.join([first, *given])})"
