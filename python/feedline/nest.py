"""Nests of sequences and mappings. A mapping's items go in the order of its keys."""

from collections.abc import Callable as _Callable
from collections.abc import Sequence as _Sequence
from typing import Any as _Any

from feedline._missing import module_getattr as _module_getattr
from feedline._structure import GENERAL as _GENERAL

__all__ = ["assert_same_structure", "flatten", "is_nested", "map_structure", "pack_sequence_as"]


def is_nested(seq: _Any) -> bool:
    return _GENERAL.is_nested(seq)


def flatten(structure: _Any, expand_composites: bool = False) -> list[_Any]:
    return _GENERAL.flatten(structure)


def pack_sequence_as(
    structure: _Any, flat_sequence: _Sequence[_Any], expand_composites: bool = False
) -> _Any:
    return _GENERAL.pack(structure, flat_sequence)


def assert_same_structure(
    nest1: _Any, nest2: _Any, check_types: bool = True, expand_composites: bool = False
) -> None:
    _GENERAL.require_same(nest1, nest2, check_types)


def map_structure(
    func: _Callable[..., _Any],
    *structure: _Any,
    check_types: bool = True,
    expand_composites: bool = False,
) -> _Any:
    """Calls `func` on the matching leaves of the nests, and nests the results like the first."""
    if not structure:
        raise ValueError("map_structure needs at least one structure")
    for other in structure[1:]:
        assert_same_structure(structure[0], other, check_types)
    leaves = zip(*map(flatten, structure), strict=True)
    return pack_sequence_as(structure[0], [func(*group) for group in leaves])


__getattr__ = _module_getattr(__name__)
