"""Hashes Python code and all that it can reach, alike in every process, or says why it cannot."""

import builtins
import dis
import enum
import functools
import hashlib
import re
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator
from types import (
    CodeType,
    EllipsisType,
    FunctionType,
    MethodType,
    ModuleType,
    NoneType,
    NotImplementedType,
    SimpleNamespace,
)
from typing import Any, NamedTuple

import numpy as np

from feedline._dtypes import DType
from feedline._frames import is_library
from feedline._functions.context import Wrapper
from feedline._functions.inspection import nested_code
from feedline._lookup import StaticHashTable, StaticVocabularyTable
from feedline._spec import TensorShape, TensorSpec
from feedline._tensor import Tensor

_BY_REPR = (
    NoneType,
    EllipsisType,
    NotImplementedType,
    bool,
    int,
    float,
    complex,
    str,
    range,
    slice,
    np.dtype,
)
_CODE = (FunctionType, MethodType, functools.partial, type)
_CONTAINERS = (tuple, list, deque, set, frozenset, dict, OrderedDict, Counter, defaultdict)

# The library functions and classes whose results depend on their arguments alone.
_PURE = re.compile(
    r"""(builtins|numpy|feedline|math|cmath|re|string|_?operator|itertools|_?functools|_?collections
        |json|_?struct|_?bisect|_?heapq|unicodedata|textwrap|base64|binascii|zlib|_?hashlib|copy
        |abc|enum|typing)\..*
      | (posix|generic)path\.(join|split|splitext|basename|dirname|normpath)
      | posix\.fspath | os\.fs(en|de)code | time\.sleep | _?io\.(Bytes|String)IO""",
    re.VERBOSE,
)
_IMPURE = re.compile(
    r"""builtins\.(open|input|eval|exec|compile|__import__|globals|vars|id|hash)
      | numpy\.(random|ctypeslib)\..*
      | numpy\..*(load|loadtxt|fromfile|fromregex|genfromtxt|memmap|DataSource|datetime64)
      | feedline\.(datasets|io\.gfile|io\._gfile_object|_make_csv)\..*""",
    re.VERBOSE,
)


class UnhashableError(Exception):
    """Its text completes "the code ..."."""


def _is_users(value: Any) -> bool:
    """Whether a function or a class is outside Feedline, the standard library and packages."""
    module = str(getattr(value, "__module__", None))
    if module.partition(".")[0] in ("feedline", *sys.builtin_module_names):
        return False
    if isinstance(value, FunctionType):
        path = value.__code__.co_filename
    else:
        path = getattr(sys.modules.get(module), "__file__", None) or ""
    is_compiled = path.endswith((".so", ".pyd")) or module.startswith("_cython_")
    return not (is_library(path) or is_compiled)


def _name_of(value: Any) -> str:
    module = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
    return f"{module}.{getattr(value, '__qualname__', None) or getattr(value, '__name__', None)}"


def _cells(function: FunctionType) -> dict[str, Any]:
    cells = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            cells[name] = cell.cell_contents
        except ValueError:  # It is not bound yet.
            continue
    return cells


def _attributes(value: Any) -> list[tuple[str, Any]]:
    slots = [
        (name, getattr(value, name, None))
        for base in type(value).__mro__
        for name, member in vars(base).items()
        if type(member).__name__ == "member_descriptor" and not name.startswith("__")
    ]
    return [*slots, *getattr(value, "__dict__", {}).items()]


class _Unbound(NamedTuple):
    name: str


def _outer_values(function: FunctionType) -> Iterator[Any]:
    """What its outer names stand for, with `module.attribute` looked up."""
    cells = {name: _Unbound(name) for name in function.__code__.co_freevars} | _cells(function)
    for code in nested_code(function.__code__):
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for index, step in enumerate(steps):
            if step.opname.endswith("DEREF") and step.argval in cells:
                value = cells[step.argval]
            elif step.opname == "LOAD_GLOBAL" or (
                step.opname == "LOAD_NAME" and step.argval in function.__globals__
            ):
                try:
                    value = function.__globals__[step.argval]
                except KeyError:
                    value = vars(builtins).get(step.argval, _Unbound(step.argval))
            else:
                continue
            while isinstance(value, ModuleType):
                index += 1
                if steps[index].opname not in ("LOAD_ATTR", "LOAD_METHOD"):
                    break
                value = getattr(value, steps[index].argval, None)
            yield value


def _require_self_contained(function: FunctionType) -> None:
    for code in nested_code(function.__code__):
        if "list_files" in code.co_names:
            raise UnhashableError("lists files")
        for step in dis.get_instructions(code):
            is_outer = step.opname == "STORE_DEREF" and step.argval in function.__code__.co_freevars
            if is_outer or step.opname == "STORE_GLOBAL":
                raise UnhashableError(f"keeps state in `{step.argval}`")
            if step.opname == "IMPORT_NAME":
                raise UnhashableError(f"imports {step.argval} as it runs")


class CodeHasher:
    """With `code_only` it hashes just the user's functions that it can find, and never raises."""

    def __init__(self, *, code_only: bool) -> None:
        self._code_only = code_only
        self._hash = hashlib.sha256(f"{sys.implementation.cache_tag}".encode())
        self._seen: dict[int, tuple[int, Any]] = {}
        self._searched: dict[int, Any] = {}

    def digest(self) -> str:
        return self._hash.hexdigest()

    def _write(self, *parts: Any) -> None:
        for part in parts:
            data = part if isinstance(part, (bytes, memoryview)) else ascii(part).encode()
            self._hash.update(b"%d:" % len(data))
            self._hash.update(data)

    def add(self, value: Any) -> None:
        value = value.wrapped() if isinstance(value, Wrapper) else value
        is_code = isinstance(value, _CODE)
        if self._code_only and not is_code:
            for code in self._code_within(value):
                self.add(code)
        elif isinstance(value, _Unbound):
            raise UnhashableError(f"uses `{value.name}`, which is not defined yet")
        elif is_code or not self._add_plain(value):
            # Objects may refer to each other in circles.
            if id(value) in self._seen:
                self._write("again", self._seen[id(value)][0])
                return
            self._seen[id(value)] = len(self._seen), value
            self._add_object(value)

    def _code_within(self, data: Any) -> Iterator[Any]:
        """In containers, the user's objects, and callable ones such as a list of transforms."""
        waiting = deque([data])
        while waiting:
            value = waiting.popleft()
            if isinstance(value, (*_CODE, Wrapper)):
                yield value
            elif type(value) not in (*_BY_REPR, bytes) and id(value) not in self._searched:
                self._searched[id(value)] = value
                if is_users := _is_users(type(value)):
                    yield type(value)
                if isinstance(value, (tuple, list, deque, dict)):
                    waiting += value.values() if isinstance(value, dict) else value
                if is_users or callable(value) or isinstance(value, SimpleNamespace):
                    waiting += (part for _, part in _attributes(value))

    def _add_plain(self, value: Any) -> bool:
        """Returns False unless the value's identity is of no account."""
        if type(value) in (*_BY_REPR, bytes) or isinstance(value, (np.dtype, DType)):
            self._write(type(value).__name__, value)
        elif isinstance(value, (TensorShape, TensorSpec, np.generic)):
            self._write(type(value).__name__, repr(value))
        elif isinstance(value, re.Pattern):
            self._write("pattern", value.pattern, value.flags)
        elif isinstance(value, tuple):
            self._add_all("tuple", [type(value), *value])
        elif type(value) in (set, frozenset):
            self._write("set", *sorted(map(self._apart, value)))
        elif isinstance(value, CodeType):
            self._add_code(value)
        else:
            return False
        return True

    def _apart(self, value: Any) -> str:
        hasher = CodeHasher(code_only=False)
        hasher.add(value)
        return hasher.digest()

    def _add_all(self, kind: str, values: list[Any]) -> None:
        self._write(kind, len(values))
        for value in values:
            self.add(value)

    def _add_object(self, value: Any) -> None:
        kind = type(value)
        if isinstance(value, FunctionType):
            self._add_function(value)
        elif isinstance(value, MethodType):
            self._add_all("method", [value.__func__, value.__self__])
        elif isinstance(value, functools.partial):
            self._add_all("partial", [value.func, value.args, value.keywords])
        elif isinstance(value, type):
            self._add_class(value)
        elif kind in _CONTAINERS:
            items = list(value.items() if isinstance(value, dict) else value)
            self._add_all(kind.__name__, [getattr(value, "default_factory", None), *items])
        elif kind in (np.ndarray, np.memmap, Tensor, bytearray):
            self._add_array(np.asarray(value))
        elif kind is StaticHashTable:
            self._add_all("table", [*value.export(), value.default_value])
        elif kind is StaticVocabularyTable:
            self._add_all("vocabulary", [value._known, value._buckets])
        elif kind.__module__ == "dataclasses" and not _attributes(value):  # One of its markers.
            self._write(kind.__name__)
        elif isinstance(value, enum.Enum):
            self._add_all("member", [kind, value.name, value.value])
        elif isinstance(value, ModuleType):
            raise UnhashableError(f"passes the module {value.__name__} around")
        elif _is_users(kind) or kind is SimpleNamespace or _name_of(kind) == "argparse.Namespace":
            self._add_instance(value)
        elif callable(value) and hasattr(value, "__name__"):
            self._add_library_callable(value)
        else:
            raise UnhashableError(f"uses an object of type {_name_of(kind)}")

    def _add_array(self, array: Any) -> None:
        self._write("array", array.dtype, array.shape)
        if array.dtype.hasobject:
            self._add_all("items", array.ravel().tolist())
        else:
            self._write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)

    def _add_code(self, code: CodeType) -> None:
        """Without its place in its file, so that other edits there change nothing."""
        self._write(code.co_code, getattr(code, "co_exceptiontable", b""), code.co_flags)
        self._write(code.co_argcount, code.co_kwonlyargcount, code.co_names, code.co_varnames)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self._add_code(constant)
            else:
                self._write(self._apart(constant))

    def _add_function(self, function: FunctionType) -> None:
        if _is_users(function):
            if not self._code_only:
                _require_self_contained(function)
            self._add_code(function.__code__)
            bound = [function.__defaults__, function.__kwdefaults__, vars(function)]
            self._add_all("function", [*bound, *_outer_values(function)])
            return
        self._add_library_callable(function)
        if function.__closure__:  # It may wrap a function of the user's.
            self._add_all("wrapper", list(_cells(function).values()))

    def _add_library_callable(self, value: Any) -> None:
        if self._code_only:
            return
        owner = getattr(value, "__self__", None)
        if owner is not None and not isinstance(owner, ModuleType):
            self._add_all(f"method {value.__name__}", [owner])
        elif _is_users(getattr(value, "__wrapped__", len)):  # As by lru_cache.
            self._add_all(f"wrapped by {_name_of(type(value))}", [value.__wrapped__])
        elif _PURE.fullmatch(name := _name_of(value)) and not _IMPURE.fullmatch(name):
            self._write(name, np.__version__ if name.startswith("numpy.") else "")
        else:
            raise UnhashableError(f"uses {name}")

    def _add_class(self, kind: type) -> None:
        if not _is_users(kind):
            self._add_library_callable(kind)
            return
        self._add_all(f"class {kind.__qualname__}", list(kind.__bases__))
        for name, member in vars(kind).items():
            if isinstance(member, property):
                parts = [member.fget, member.fset]
            elif isinstance(member, functools.cached_property):
                parts = [member.func]
            elif isinstance(member, (staticmethod, classmethod)):
                parts = [member.__func__]
            else:
                parts = [member]
            is_descriptor = type(member).__name__ in ("member_descriptor", "_tuplegetter")
            is_method = isinstance(parts[0], FunctionType) and _is_users(parts[0])
            if is_method or not (is_descriptor or name.startswith(("__", "_abc_"))):
                self._add_all(name, parts)

    def _add_instance(self, value: Any) -> None:
        kind = type(value)
        if _is_users(kind):
            if any(base.__module__ == "builtins" for base in kind.__mro__[:-1]):
                raise UnhashableError(f"uses an object of type {_name_of(kind)}")
            self.add(kind)
        self._add_all("instance", _attributes(value))
