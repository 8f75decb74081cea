"""`Dataset.from_indexable`."""

import numbers
import os
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from feedline import _convert, _core, _dataset, _dtypes, _elements, _spec
from feedline._composite import Composite
from feedline._functions import generators
from feedline._functions.context import Wrapper
from feedline._functions.draws import ParallelDrawCheck
from feedline._structure import ELEMENTS
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, OpError, WrongTypeError

if TYPE_CHECKING:
    from feedline._dataset import Dataset

_TEXT = (str, bytes, os.PathLike)
_NUMBER = (numbers.Number, np.bool_)
# By the id of an object. Whatever holds its lock holds the object too, so the id stays its own.
_locks: "weakref.WeakValueDictionary[int, _core.CallLock]" = weakref.WeakValueDictionary()


class _Fetch(ParallelDrawCheck, Wrapper):
    """What the engine calls for each element."""

    _stays_here = (*ParallelDrawCheck._stays_here, "lock")

    def __init__(self, source: Any) -> None:
        self._source = source
        self.lock = _locks.setdefault(id(source), _core.CallLock())

    def wrapped(self) -> Any:
        return self._source

    def __call__(self, index: Any) -> Any:
        return self.checking_draws(self._source.__getitem__, (int(index),))


def _holds_only(value: Any, kinds: tuple[type, ...]) -> bool:
    if isinstance(value, (list, tuple)):
        return all(_holds_only(each, kinds) for each in value)
    return isinstance(value, kinds)


def _nested(value: Any) -> Any:
    """A list of plain numbers, or of text, is a tensor. Any other list is a tuple."""
    if isinstance(value, list) and not (_holds_only(value, _NUMBER) or _holds_only(value, _TEXT)):
        value = tuple(value)
    return ELEMENTS.map(_nested, value) if ELEMENTS.is_nested(value) else value


def _as_tensor(leaf: Any) -> Any:
    if isinstance(leaf, (Tensor, Composite)):
        return leaf
    value = _convert.from_python(leaf)
    if isinstance(leaf, list) and 0 in (value.dims or ()):
        raise InvalidArgumentError("an empty list does not tell its dtype")
    # Later items may hold larger numbers.
    if value.dtype == _dtypes.int32._number and _holds_only(leaf, (int,)):
        value = value.convert_exactly(_dtypes.int64._number)
    return Tensor(value)


def _infer(source: Any, length: int) -> tuple[Any, list[_spec.PlainSpec]]:
    """The model and spec of the first item, without its sizes."""
    advice = "give output_signature"
    if length == 0:
        raise InvalidArgumentError(f"from_indexable: it has no item to look at; {advice}")
    item = source[0]
    try:
        sample = ELEMENTS.map(_as_tensor, _nested(item))
    except OpError as error:
        raise type(error)(f"from_indexable: item 0: {error}; convert it, or {advice}") from None
    return _elements.loosened_element(_elements.model_of(sample), _elements.plain_specs_of(sample))


def from_indexable(
    obj: Any, output_signature: Any = None, num_parallel_calls: Any = None
) -> "Dataset":
    """`obj[0]` to `obj[len(obj) - 1]`, each fetched only if it is needed, and copied at once.

    With no `output_signature`, `obj[0]` is fetched now, for its structure, dtypes and ranks. Calls
    come one at a time and only on demand, unless `num_parallel_calls` is given.
    """
    kind = type(obj)
    if not (hasattr(kind, "__len__") and hasattr(kind, "__getitem__")):
        raise WrongTypeError(
            f"from_indexable: expected an object with __len__ and __getitem__, got {kind.__name__}"
        )
    length = len(obj)
    if isinstance(obj, Mapping) and length and 0 not in obj:
        raise WrongTypeError(
            "from_indexable: the keys of this mapping are not positions; for a dict of columns, "
            "use from_tensor_slices"
        )
    calls = _convert.to_optional_int(num_parallel_calls, "from_indexable: num_parallel_calls")
    if output_signature is None:
        model, spec = _infer(obj, length)
    else:
        specs = generators.signature_specs("from_indexable", output_signature)
        model = _elements.model_of(specs)
        spec = [_spec.to_plain(leaf) for leaf in _elements.components_of(specs)]
    fetch = _Fetch(obj)
    if calls is not None:
        fetch.runs_in_parallel()
    signature = _core.Signature((...,), True, model, spec)
    description = f"Python method {kind.__name__}.__getitem__"
    plan = _core.from_indexable(fetch, description, signature, length, calls, fetch.lock)
    return _dataset.Dataset._make(plan, model, kept=[fetch])
