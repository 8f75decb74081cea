"""Reads what a Python function names and closes over, without running it."""

from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def names_in(code: CodeType) -> set[str]:
    """The globals, attributes and modules that it names."""
    return {name for part in nested_code(code) for name in part.co_names}


def closure_of(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # It is not bound yet.
            continue
