"""Nests of sequences and mappings. A mapping's items go in the order of its keys."""

from collections.abc import Callable as _Callable
from collections.abc import Sequence as _Sequence
from typing import Any as _Any

from feedline import _elements
from feedline._missing import module_getattr as _module_getattr
from feedline._structure import GENERAL as _GENERAL
from feedline._structure import require_leaves as _require_leaves

__all__ = ["assert_same_structure", "flatten", "is_nested", "map_structure", "pack_sequence_as"]


def is_nested(seq: _Any) -> bool:
    return _GENERAL.is_nested(seq)


def flatten(structure: _Any, expand_composites: bool = False) -> list[_Any]:
    leaves = _GENERAL.flatten(structure)
    return _elements.expand(leaves) if expand_composites else leaves


def pack_sequence_as(
    structure: _Any, flat_sequence: _Sequence[_Any], expand_composites: bool = False
) -> _Any:
    if expand_composites:
        _require_leaves(len(flatten(structure, True)), flat_sequence)
        rest = iter(flat_sequence)
        return _GENERAL.map(lambda x: _elements.take_leaf(_elements.leaf_model(x), rest), structure)
    return _GENERAL.pack(structure, flat_sequence)


def assert_same_structure(
    nest1: _Any, nest2: _Any, check_types: bool = True, expand_composites: bool = False
) -> None:
    _GENERAL.require_same(nest1, nest2, check_types)
    if expand_composites:
        for pair in zip(flatten(nest1), flatten(nest2), strict=True):
            _elements.common_leaf(*map(_elements.leaf_model, pair))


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
        assert_same_structure(structure[0], other, check_types, expand_composites)
    leaves = zip(*(flatten(each, expand_composites) for each in structure), strict=True)
    return pack_sequence_as(structure[0], [func(*group) for group in leaves], expand_composites)


__getattr__ = _module_getattr(__name__)
