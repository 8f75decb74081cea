"""How the components of a saved element nest, as JSON. docs/cache-format.md specifies it."""

import json
from collections import OrderedDict, namedtuple
from collections.abc import Mapping
from typing import Any

from feedline import _dtypes, _elements, _spec
from feedline._nested import DatasetSpec
from feedline._ragged.spec import RaggedTensorSpec
from feedline._sparse import SparseTensorSpec
from feedline._spec import PlainSpec, TensorSpec
from feedline.errors import DataLossError, UnimplementedError


def _encode_key(key: Any) -> Any:
    if isinstance(key, bytes):
        return {"bytes": key.hex()}
    if isinstance(key, tuple):
        return [_encode_key(part) for part in key]
    if not isinstance(key, (str, int, float)):
        raise UnimplementedError(f"save: a dict cannot have a key of type {type(key).__name__}")
    return key


def _decode_key(key: Any) -> Any:
    if isinstance(key, dict):
        return bytes.fromhex(key["bytes"])
    return tuple(map(_decode_key, key)) if isinstance(key, list) else key


def _dims(spec: Any) -> list[int | None] | None:
    return None if spec.shape.rank is None else list(spec.shape)


def _encode(model: Any) -> list[Any]:
    if model is ... or model is None:
        return ["tensor" if model is ... else "none"]
    if isinstance(model, Mapping):
        kind = "ordered_dict" if isinstance(model, OrderedDict) else "dict"
        return [kind, [[_encode_key(key), _encode(value)] for key, value in model.items()]]
    if isinstance(model, tuple):
        items = [_encode(item) for item in model]
        if fields := getattr(model, "_fields", None):
            return ["namedtuple", type(model).__name__, list(fields), items]
        return ["tuple", items]
    if isinstance(model, SparseTensorSpec):
        return ["sparse", model.dtype.name, _dims(model)]
    if isinstance(model, RaggedTensorSpec):
        rows = model.ragged_rank, model.row_splits_dtype.name
        return ["ragged", model.dtype.name, _dims(model), *rows]
    if model._closure is not None:
        raise UnimplementedError(
            "save: of nested datasets, only windows and groups can be saved, since the others are "
            "pipelines; read them with flat_map or batch first"
        )
    components = [[each.dtype.name, _dims(each)] for each in map(_spec.from_plain, model._plain)]
    return ["dataset", _encode(model._model), components, *model._bounds]


def _decode(node: Any) -> Any:
    match node:
        case ["tensor"]:
            return ...
        case ["none"]:
            return None
        case ["dict" | "ordered_dict" as kind, items]:
            pairs = [(_decode_key(key), _decode(value)) for key, value in items]
            return dict(pairs) if kind == "dict" else OrderedDict(pairs)
        case ["tuple", items]:
            return tuple(map(_decode, items))
        case ["namedtuple", name, fields, items]:
            make: Any = namedtuple
            return make(name, fields, rename=True)(*map(_decode, items))
        case ["sparse", dtype, dims]:
            return SparseTensorSpec(dims, _dtypes.as_dtype(dtype))
        case ["ragged", dtype, dims, ragged_rank, splits]:
            return RaggedTensorSpec(dims, dtype, ragged_rank, splits)
        case ["dataset", model, components, int(least), int(most)]:
            plain = [_spec.to_plain(TensorSpec(dims, dtype)) for dtype, dims in components]
            return DatasetSpec._stacked(_decode(model), plain, (least, most))
    raise ValueError(f"unknown node {node!r:.60}")


def encode(model: Any) -> str:
    return json.dumps(_encode(model))


def decode(text: bytes, spec: list[PlainSpec]) -> Any:
    """The model for components of `spec`. C++ saves no text."""
    if not text:
        return ... if len(spec) == 1 else (...,) * len(spec)
    try:
        model = _decode(json.loads(text))
        for leaf, plain in zip(_elements.components_of(model), spec, strict=True):
            if leaf is not ... and not leaf.is_compatible_with(_spec.from_plain(plain)):
                raise ValueError(f"a component is not of {leaf}")
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise DataLossError(f"load: the saved structure cannot be read: {error}") from None
    return model
