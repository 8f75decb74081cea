"""Ops that parse records: Examples, SequenceExamples, tensors and raw bytes."""

import enum
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from feedline import _convert, _core, _dtypes
from feedline._missing import refuse_arguments
from feedline._ops import apply
from feedline._ragged.spec import splits_dtype
from feedline._ragged.tensor import RaggedTensor
from feedline._sparse import SparseTensor
from feedline._spec import TensorShape, shape_to_plain
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, OpError, WrongTypeError


class FixedLenFeature(NamedTuple):
    """A feature that fills `shape`. With no `default_value`, every record must have it."""

    shape: Any
    dtype: Any
    default_value: Any = None


class FixedLenSequenceFeature(NamedTuple):
    """Any number of items of `shape`: the steps of a feature list, or the values of a feature.

    In a batch of Examples, the scalar `default_value` pads the shorter ones.
    """

    shape: Any
    dtype: Any
    allow_missing: bool = False
    default_value: Any = None


class VarLenFeature(NamedTuple):
    """Any number of values, as a SparseTensor."""

    dtype: Any


class RaggedFeature(NamedTuple):
    """Any number of values: a vector, or for a batch or a feature list a RaggedTensor."""

    dtype: Any
    value_key: str | None = None  # The key in the record, if it is not that in the result.
    partitions: Any = ()
    row_splits_dtype: Any = _dtypes.int32
    validate: bool = False


class _Layout(enum.IntEnum):
    """As FeatureSpec::Layout."""

    FIXED = 0
    PADDED = 1
    SPARSE = 2
    FIXED_STEPS = 3
    SPARSE_STEPS = 4


# The kinds of feature that each argument takes.
_Layouts = Mapping[type, _Layout]
_CONTEXT: _Layouts = {
    FixedLenFeature: _Layout.FIXED,
    VarLenFeature: _Layout.SPARSE,
    RaggedFeature: _Layout.SPARSE,
}
_EXAMPLE: _Layouts = {**_CONTEXT, FixedLenSequenceFeature: _Layout.PADDED}
_SEQUENCE: _Layouts = {
    FixedLenSequenceFeature: _Layout.FIXED_STEPS,
    VarLenFeature: _Layout.SPARSE_STEPS,
    RaggedFeature: _Layout.SPARSE_STEPS,
}


@dataclass
class _Wanted:
    key: str | bytes
    text: str  # The key, as the op takes it.
    numbers: list[int]  # As the op's attribute.
    default: _core.Value | None = None
    # Makes the result of indices, values and dense shape, if the op gives those.
    from_sparse: Callable[[Tensor, Tensor, Tensor], Any] | None = None

    @property
    def request(self) -> tuple[Any, ...]:
        return self.text, *self.numbers, self.default


def _key_text(key: str | bytes) -> str:
    try:
        return (key.encode() if isinstance(key, str) else key).decode()
    except UnicodeError:
        raise InvalidArgumentError("a key must be valid UTF-8") from None


def _rows_of_sparse(dtype: _dtypes.DType, indices: Tensor, values: Tensor, shape: Tensor) -> Any:
    if shape.shape[0] is None:
        raise InvalidArgumentError(
            "a RaggedFeature needs the rank of the records: use ensure_shape"
        )
    if shape.shape[0] == 1:
        return values
    rows = RaggedTensor.from_value_rowids(values, indices[:, 0], shape[0])
    return rows.with_row_splits_dtype(dtype)


def _describe(key: Any, feature: Any, layouts: _Layouts) -> _Wanted:
    if not isinstance(key, (str, bytes)):
        raise WrongTypeError("a key must be a string")
    text = _key_text(key)
    layout = next((each for kind, each in layouts.items() if isinstance(feature, kind)), None)
    if layout is None:
        kinds = " or ".join(kind.__name__ for kind in layouts)
        raise WrongTypeError(f"expected a {kinds}, got {feature!r}")
    dtype = _dtypes.as_dtype(feature.dtype)
    if isinstance(feature, VarLenFeature):
        return _Wanted(key, text, [layout, False, dtype._number], from_sparse=SparseTensor)
    if isinstance(feature, RaggedFeature):
        refuse_arguments("RaggedFeature", partitions=feature.partitions)
        text = text if feature.value_key is None else _key_text(feature.value_key)
        to_rows = functools.partial(_rows_of_sparse, splits_dtype(feature.row_splits_dtype))
        return _Wanted(key, text, [layout, False, dtype._number], from_sparse=to_rows)

    dims = shape_to_plain(TensorShape(feature.shape))
    if dims is None:
        raise InvalidArgumentError("it needs a shape; that of a scalar is []")
    default = feature.default_value
    required = default is None
    if layout is _Layout.PADDED:
        if not feature.allow_missing:
            raise InvalidArgumentError("in an Example, a sequence needs allow_missing=True")
        if default is None:
            default = b"" if dtype is _dtypes.string else 0
    elif layout is _Layout.FIXED_STEPS:
        if default is not None:
            raise InvalidArgumentError("a feature list cannot have a default_value")
        required = not feature.allow_missing
    value = None if default is None else _convert.to_value(default, dtype)
    return _Wanted(key, text, [layout, required, dtype._number, *dims], value)


def _describe_all(op: str, features: Any, layouts: _Layouts) -> list[_Wanted]:
    features = {} if features is None else features
    if not isinstance(features, Mapping):
        raise WrongTypeError(f"{op}: the features must be a dict, got {features!r}")
    described = []
    for key in sorted(features, key=str):
        try:
            described.append(_describe(key, features[key], layouts))
        except OpError as error:
            raise type(error)(f"{op}: feature {key!r}: {error}") from None
    return described


def _parse(op: str, serialized: Any, *groups: tuple[Any, _Layouts]) -> list[dict[Any, Any]]:
    """A dict of results for each group of features."""
    described = [_describe_all(op, *group) for group in groups]
    # Through `value_key`, two results may come from one feature.
    wanted = list({each.request: each for group in described for each in group}.values())
    attributes: dict[str, Any] = {}
    for i, each in enumerate(wanted):
        attributes[f"key{i}"] = each.text
        attributes[f"feature{i}"] = [int(number) for number in each.numbers]
    inputs = apply.alike(op, [serialized], _dtypes.string)
    inputs += [each.default for each in wanted if each.default is not None]
    outputs = map(Tensor, _core.apply(op, inputs, **attributes))
    parts = {each.request: list(islice(outputs, 3 if each.from_sparse else 1)) for each in wanted}

    def result(each: _Wanted) -> Any:
        found = parts[each.request]
        return each.from_sparse(*found) if each.from_sparse else found[0]

    return [{each.key: result(each) for each in group} for group in described]


def parse_single_example(
    serialized: Any, features: Any, example_names: Any = None, name: str | None = None
) -> dict[str, Any]:
    """The `features` of one Example, by key. A pipeline skips those that it does not use."""
    return _parse("parse_single_example", serialized, (features, _EXAMPLE))[0]


def parse_example(
    serialized: Any, features: Any, example_names: Any = None, name: str | None = None
) -> dict[str, Any]:
    """As `parse_single_example`, but also for a vector of Examples, which gives a row for each."""
    return _parse("parse_example", serialized, (features, _EXAMPLE))[0]


def parse_single_sequence_example(
    serialized: Any,
    context_features: Any = None,
    sequence_features: Any = None,
    example_name: Any = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The context of one SequenceExample, and its feature lists with a row for each step."""
    groups = (context_features, _CONTEXT), (sequence_features, _SEQUENCE)
    context, lists = _parse("parse_single_sequence_example", serialized, *groups)
    return context, lists


def decode_raw(
    input_bytes: Any,
    out_type: Any,
    little_endian: bool = True,
    fixed_length: Any = None,
    name: str | None = None,
) -> Tensor:
    """The bytes of each string as a vector. `fixed_length` first cuts or pads them with zeros."""
    inputs = apply.alike("decode_raw", [input_bytes], _dtypes.string)
    if fixed_length is not None:
        inputs.append(fixed_length)
    dtype = _dtypes.as_dtype(out_type)._number
    return apply.op("decode_raw", *inputs, dtype=dtype, big_endian=int(not little_endian))


def parse_tensor(serialized: Any, out_type: Any, name: str | None = None) -> Tensor:
    """The inverse of `serialize_tensor`. Tracing cannot know its shape: use `ensure_shape`."""
    return apply.op("parse_tensor", serialized, dtype=_dtypes.as_dtype(out_type)._number)


def serialize_tensor(tensor: Any, name: str | None = None) -> Tensor:
    """A tensor as one string: a TensorProto."""
    return apply.op("serialize_tensor", tensor)
