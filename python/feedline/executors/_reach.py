"""What the user's code needs beyond its own pickle.

A function or class of an importable module is pickled by name, so a worker imports it afresh. It
would then miss whatever the program has set in that module since, and only find a missing import
on the day that it runs.
"""

import argparse
import dataclasses
import dis
import functools
import numbers
import os
import random
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from feedline._frames import is_library
from feedline._functions.inspection import closure_of, names_in, nested_code

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
# Their identity does not matter, so a copy can take the place of a worker's own.
_DATA = (
    *(type(None), numbers.Number, str, bytes, os.PathLike, np.ndarray, np.generic),
    *(list, tuple, dict, set, frozenset, argparse.Namespace, types.SimpleNamespace, *GENERATORS),
)


def _imported_by(code: types.CodeType) -> Iterator[str]:
    """The modules that it imports by their full names when it runs."""
    before: list[Any] = [0, 0]
    for part in nested_code(code):
        for instruction in dis.get_instructions(part):
            if instruction.opname == "IMPORT_NAME" and before[0] == 0:
                yield instruction.argval
            elif instruction.opname != "EXTENDED_ARG":
                before = [before[1], instruction.argval]


def _is_users(module: Any) -> bool:
    path = getattr(module, "__file__", None) if isinstance(module, types.ModuleType) else None
    return path is not None and not is_library(path)


class Reach:
    """Follows the names in functions and classes, through the user's own modules."""

    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.settings: list[tuple[Any, str, Any]] = []  # A module or class, a name, and its value.
        self._seen: set[tuple[int, str]] = set()

    def add(self, value: Any) -> None:
        if isinstance(value, (staticmethod, classmethod, types.MethodType)):
            self.add(value.__func__)
        elif isinstance(value, (property, functools.partial)):
            self.add(value.fget if isinstance(value, property) else value.func)
        elif isinstance(value, types.FunctionType) and self._is_new(value, ""):
            self._add_function(value)
        elif isinstance(value, type) and self._is_new(value, ""):
            self._add_class(value)

    def _is_new(self, owner: object, name: str) -> bool:
        is_new = (id(owner), name) not in self._seen
        self._seen.add((id(owner), name))
        return is_new

    def _add_class(self, kind: type) -> None:
        module = sys.modules.get(kind.__module__)
        if kind.__module__ != "__main__" and not _is_users(module):
            return
        for base in kind.__bases__:
            self.add(base)
        for name, value in list(vars(kind).items()):
            self.add(value)
            if name[0] != "_" and kind.__module__ != "__main__" and not isinstance(value, kind):
                self._add_setting(kind, name, value)

    def _add_function(self, function: types.FunctionType) -> None:
        cells = list(closure_of(function))
        for value in cells:
            self.add(value)  # Such as the function inside a decorator.
        if is_library(function.__code__.co_filename):
            return
        names, scope = names_in(function.__code__), function.__globals__
        imported = set(_imported_by(function.__code__))
        self.imports |= {name.partition(".")[0] for name in imported}
        pending = [*cells, *(scope[name] for name in names if name in scope)]
        pending += map(sys.modules.get, imported)
        if getattr(own := sys.modules.get(function.__module__), "__dict__", None) is scope:
            pending.append(own)
        while pending:
            self.add(module := pending.pop())
            if not _is_users(module) or module.__name__ == "__main__":
                continue
            for name in names & vars(module).keys():
                if self._is_new(module, name):
                    pending += [value := vars(module)[name], type(value)]
                    self._add_setting(module, name, value)

    def _add_setting(self, owner: object, name: str, value: Any) -> None:
        is_record = dataclasses.is_dataclass(value) and not isinstance(value, type)
        if not name.startswith("__") and (is_record or isinstance(value, _DATA)):
            self.settings.append((owner, name, value))
