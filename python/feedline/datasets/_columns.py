"""Turns features into the native ops that parse and decode them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from feedline import _core, _dtypes, _elements, _spec, io
from feedline._nested import DatasetSpec
from feedline._ops.apply import op
from feedline._ops.array import expand_dims, reshape
from feedline._ops.create import cast
from feedline._spec import TensorShape, TensorSpec
from feedline._structure import ELEMENTS
from feedline._tensor import Tensor
from feedline.datasets import features
from feedline.datasets.decode import SkipDecoding
from feedline.errors import InvalidArgumentError, UnimplementedError

_Shape = tuple[int | None, ...]


@dataclass(frozen=True)
class _Field:
    """One entry of an Example, which holds only int64, float32 or strings, and no shape."""

    key: str
    shape: _Shape
    dtype: _dtypes.DType
    is_optional: bool = False

    def parser(self) -> Any:
        wire = _dtypes.float32 if self.dtype.is_floating else _dtypes.int64
        wire = _dtypes.string if self.dtype is _dtypes.string else wire
        known_sizes = [size for size in self.shape if size is not None]
        if None in self.shape:
            return io.FixedLenSequenceFeature(known_sizes, wire, allow_missing=True)
        if not self.is_optional:
            return io.FixedLenFeature(self.shape, wire)
        least = b"" if wire is _dtypes.string else 0 if self.dtype.is_bool else self.dtype.min
        with np.errstate(over="ignore"):  # The least float64 becomes -inf.
            default = np.array(least).astype(wire.as_numpy_dtype)
        return io.FixedLenFeature(self.shape, wire, np.broadcast_to(default, known_sizes))

    def value(self, parsed: Mapping[str, Tensor]) -> Tensor:
        value = parsed[self.key]
        if None in self.shape[1:]:
            value = _reshaped(value, self.shape)
        return value if value.dtype is self.dtype else cast(value, self.dtype)


@dataclass(frozen=True)
class Column:
    """A feature that gives one tensor. `lengths` has an entry for each sequence around it."""

    key: str
    feature: Any
    lengths: _Shape = ()
    skips_decoding: bool = False
    is_step: bool = False  # Then its shape is checked only if its value is read.

    def stored(self) -> Any:
        """Its field, or its "shape" and "value" if its size does not tell its shape."""
        if problem := self._problem():
            raise UnimplementedError(f"the feature {self.key!r} is {problem}, which cannot be read")
        feature, lengths = self.feature, self.lengths
        if self._is_file():
            return _Field(self.key, lengths, _dtypes.string)
        if feature.encoding == "none":
            return _Field(self.key, lengths + feature.shape, feature.dtype, feature.optional)
        if feature.shape.count(None) < 2:
            return _Field(self.key, lengths, _dtypes.string)
        return {
            "shape": _Field(f"{self.key}/shape", (*lengths, len(feature.shape)), _dtypes.int32),
            "value": _Field(f"{self.key}/value", lengths, _dtypes.string),
        }

    def decode(self, stored: Any) -> Any:
        """`stored` has the values of the fields of `stored()`."""
        if self.skips_decoding or not (self._is_file() or self.feature.encoding != "none"):
            return stored
        decoder = _decode_image if self._is_file() else _decode_tensor
        inputs = [stored["value"], stored["shape"]] if isinstance(stored, dict) else [stored]
        if self.lengths:
            return _map_rows(lambda *row: decoder(self, *row), inputs)
        return decoder(self, *inputs)

    def _is_file(self) -> bool:
        feature = self.feature
        return isinstance(feature, features.Image) or getattr(feature, "lazy_decode", False)

    def _problem(self) -> str | None:
        feature = self.feature
        if isinstance(feature, features._Unknown):
            return feature.description
        is_plain = not self._is_file() and feature.encoding == "none"
        if len(self.lengths) > 1 or (is_plain and (self.lengths + feature.shape).count(None) > 1):
            return "ragged (a sequence of sequences)"
        if isinstance(feature, features.Audio) and feature.lazy_decode and not self.skips_decoding:
            return "an audio file with no SkipDecoding"
        return None


@dataclass(frozen=True)
class Episode:
    """A Dataset feature. Its steps are stored as a sequence, and decoded as they are read."""

    steps: Any  # Columns.

    def stored(self) -> Any:
        return ELEMENTS.map(lambda column: column.stored(), self.steps)

    def decode(self, stored: Any) -> Any:
        def decode_step(step: Any) -> Any:
            return _decoded_step(self.steps, step)

        fields = ELEMENTS.flatten(stored)
        rows = [_spec.to_plain(TensorSpec(each.shape[1:], each.dtype)) for each in fields]
        steps = DatasetSpec._stacked(_elements.model_of(stored), rows)._from_components(fields)
        return steps.map(decode_step)


def _decoded_step(columns: Any, stored: Any) -> Any:
    if isinstance(columns, dict):
        return {name: _decoded_step(columns[name], stored[name]) for name in columns}
    return replace(columns, lengths=(), is_step=True).decode(stored)


def columns_of(feature: Any, decoders: Any, key: str = "", lengths: _Shape = ()) -> Any:
    """Columns and episodes, nested as the decoded example is."""
    if isinstance(feature, features.Sequence):
        # An episode within a sequence is ragged, which its columns then say.
        is_episode = isinstance(feature, features.Dataset) and not lengths
        skips_all = is_episode and isinstance(decoders, SkipDecoding)
        inner = _skipping(feature.feature) if skips_all else decoders
        columns = columns_of(feature.feature, inner, key, (*lengths, feature.length))
        return Episode(columns) if is_episode and not skips_all else columns
    where = f"the decoder of {key!r}" if key else "decoders"
    if not isinstance(feature, features.FeaturesDict):
        if decoders is not None and not isinstance(decoders, SkipDecoding):
            raise UnimplementedError(f"{where} must be a SkipDecoding(), got {decoders!r}")
        return Column(key, feature, lengths, decoders is not None)
    decoders = decoders or {}
    if not isinstance(decoders, Mapping) or not set(decoders) <= set(feature):
        raise InvalidArgumentError(
            f"{where} must be a dict with keys among {sorted(feature)}, got {decoders!r}"
        )
    prefix = f"{key}/" if key else ""
    return {
        name: columns_of(feature[name], decoders.get(name), prefix + name, lengths)
        for name in sorted(feature)
    }


def _skipping(feature: Any) -> Any:
    """Decoders that skip all of a feature."""
    if isinstance(feature, features.Sequence):
        return _skipping(feature.feature)
    if isinstance(feature, features.FeaturesDict):
        return {name: _skipping(child) for name, child in feature.items()}
    return SkipDecoding()


def example_decoder(columns: Any) -> Callable[[Tensor], Any]:
    """The function from a record to its decoded columns. It parses no other feature."""
    parsers = {field.key: field.parser() for field in _fields_of(columns)}

    def decode_example(record: Tensor) -> Any:
        parsed = io.parse_single_example(record, parsers)

        def value_of(column: Column | Episode) -> Any:
            return column.decode(ELEMENTS.map(lambda field: field.value(parsed), column.stored()))

        return ELEMENTS.map(value_of, columns)

    return decode_example


def _fields_of(columns: Any) -> Iterator[_Field]:
    for column in ELEMENTS.flatten(columns):
        yield from ELEMENTS.flatten(column.stored())


def _reshaped(value: Tensor, shape: _Shape) -> Tensor:
    return reshape(value, np.array([-1 if size is None else size for size in shape], np.int64))


def _checked(value: Tensor, column: Column) -> Tensor:
    """Adds no op if tracing knows as much already, since that would stand between rewrites."""
    shape = TensorShape(column.feature.shape)
    if value.shape.merge_with(shape) == value.shape:
        return value
    dims = _spec.shape_to_plain(shape)
    return op("ensure_shape", value, shape=dims, only_if_read=1 if column.is_step else None)


def _decode_image(column: Column, data: Tensor) -> Tensor:
    feature: features.Image = column.feature
    if feature.dtype is _dtypes.float32:
        # The four channels of a PNG hold the bytes of each float.
        pixels = io.decode_image(data, 4, expand_animations=False)
        image = expand_dims(op("from_bytes", pixels, dtype=_dtypes.float32._number), -1)
    else:
        is_animation = len(feature.shape) == 4
        image = io.decode_image(
            data, feature.shape[-1], feature.dtype, expand_animations=is_animation
        )
    return _checked(image, column)


def _decode_tensor(column: Column, data: Tensor, shape: Tensor | None = None) -> Tensor:
    feature: features.Tensor = column.feature
    if feature.encoding == "zlib":
        data = op("inflate", data)
    values = io.decode_raw(data, feature.dtype)
    if shape is None:
        return _reshaped(values, feature.shape)
    return _checked(reshape(values, shape), column)


def _map_rows(function: Callable[..., Tensor], inputs: list[Tensor]) -> Tensor:
    rows = [_spec.to_plain(TensorSpec(each.shape[1:], each.dtype)) for each in inputs]
    trace = _core.Trace.begin("row", rows)
    try:
        body = trace.finish([function(*map(Tensor, trace.arguments()))._value])
    finally:
        trace.abandon()
    return op("map_rows", *inputs, body=body)
