"""The arguments that the readers of formats share."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from feedline import _convert, _core, _dtypes, _listing
from feedline._dataset import Dataset
from feedline._file_systems import AnyPath, path_text
from feedline._spec import PlainSpec
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, NotFoundError, OpError
from feedline.io import gfile

WIDEST = {int: _dtypes.int64, float: _dtypes.float64, str: _dtypes.string}

# The keys that lead to a tensor in a nested record.
Keys = tuple[str, ...]


def files_of(reader: str, paths: Any) -> list[bytes]:
    """Of a path, a pattern, or a list of them."""
    given = paths.numpy() if isinstance(paths, Tensor) else paths
    is_list = isinstance(given, Iterable) and not isinstance(given, (str, bytes))
    listed = given if is_list else [given]
    files = [os.fsencode(file) for path in listed for file in _files_at(reader, path)]
    if not files:
        raise InvalidArgumentError(f"{reader}: there are no files")
    return files


def _files_at(reader: str, path: AnyPath) -> list[str]:
    """A file's own name comes first, since it may have brackets in it."""
    name = path_text(path)
    files = [name] if gfile.exists(name) else _listing.matching_paths(name)
    if not files:
        raise NotFoundError(f"{reader}: no file matches {name!r}")
    return files


def seed_for(reader: str, shuffle: bool, seed: Any) -> int | None:
    if seed is not None and not shuffle:
        raise InvalidArgumentError(f"{reader}: seed= has no effect, since nothing is shuffled")
    return _convert.to_optional_int(seed, f"{reader}: seed")


def in_order(reader: str, files: list[bytes], shuffle: bool, seed: Any) -> Dataset:
    number = seed_for(reader, shuffle, seed)
    names = Dataset.from_tensor_slices(files)
    return names.shuffle(len(files), number) if shuffle else names


def dtype_number(dtype: Any) -> int:
    is_builtin = isinstance(dtype, type) and dtype in WIDEST
    return (WIDEST[dtype] if is_builtin else _dtypes.as_dtype(dtype))._number


def texts_of(texts: str | Iterable[str] | None) -> list[str] | None:
    if texts is None:
        return None
    return [texts] if isinstance(texts, str) else list(texts)


def some_names(reader: str, what: str, names: str | Iterable[str] | None) -> list[str] | None:
    listed = texts_of(names)
    if listed == []:
        raise InvalidArgumentError(f"{reader}: {what} cannot be empty")
    return listed


def require_known(reader: str, what: str, given: Iterable[str], names: list[str]) -> None:
    for name in given:
        if name not in names:
            raise InvalidArgumentError(
                f"{reader}: {what} names {name!r}, but the columns are {', '.join(names)}"
            )


def fields_of(
    reader: str,
    schema: Mapping[Keys, PlainSpec],
    defaults: Mapping[str, Any] | None,
    given_types: Iterable[str] = (),
) -> list[_core.Field]:
    """In the order of the components of `model_of(schema)`."""
    defaults, given = defaults or {}, set(given_types)
    require_known(reader, "defaults", defaults, [".".join(keys) for keys in schema])
    fields = []
    for keys, spec in sorted(schema.items()):
        name, default = ".".join(keys), None
        try:
            if name in defaults:
                default = _convert.to_value(defaults[name], _dtypes.by_number(spec[0]))
            fields.append(_core.Field(keys, spec, default, name not in given))
        except OpError as error:
            raise type(error)(f"{reader}: column {name!r}: {error}") from None
    return fields


def model_of(paths: Iterable[Keys]) -> dict[str, Any]:
    model: dict[str, Any] = {}
    for *outer, last in paths:
        place = model
        for key in outer:
            place = place.setdefault(key, {})
        place[last] = ...
    return model
