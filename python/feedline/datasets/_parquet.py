"""`datasets.parquet`."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from feedline import _core, _dtypes
from feedline._dataset import Dataset
from feedline._spec import PlainSpec
from feedline.datasets import _arguments, _arrow_types, _row_groups
from feedline.errors import DataLossError, InvalidArgumentError, WrongTypeError

_FOOTERS_AT_ONCE = 16

_Schema = dict[_arguments.Keys, PlainSpec]


def parquet(
    paths: Any,
    *,
    columns: str | Iterable[str] | None = None,
    defaults: Mapping[str, Any] | None = None,
    shuffle_row_groups: bool = False,
    seed: int | None = None,
) -> Dataset:
    """A dict for each row of Parquet files. A struct is a dict, and a list a dimension.

    `paths` is a path, a pattern, or a list of them. Their footers are read now, which gives the
    length. Only `columns` are read, and of those only the ones that a following map uses.
    `columns` and `defaults` name a nested field as "outer.inner". docs/formats.md has the rules.
    """
    from concurrent.futures import ThreadPoolExecutor

    _arrow_types.import_pyarrow()
    names = _arguments.files_of("parquet", paths)
    wanted = _arguments.some_names("parquet", "columns", columns)
    number = _arguments.seed_for("parquet", shuffle_row_groups, seed)
    with ThreadPoolExecutor(_FOOTERS_AT_ONCE) as pool:
        files, schemas = zip(*pool.map(lambda name: _survey(name, wanted), names), strict=True)
    schema = schemas[0]
    for name, other in zip(names, schemas, strict=True):
        _require_alike(names[0], schema, name, other)

    decoder = _row_groups.Decoder(tuple(sorted(schema)))
    results: list[PlainSpec] = [(_dtypes.int64._number, []), (_dtypes.string._number, [])]
    plan = _core.parquet(
        files,
        _arguments.fields_of("parquet", schema, defaults),
        decoder,
        _core.Signature((...,) * 7, True, (..., ...), results),
        bool(shuffle_row_groups),
        number,
    )
    return Dataset._make(plan, _arguments.model_of(schema), kept=[decoder])


def _survey(name: bytes, columns: list[str] | None) -> tuple[_core.ParquetFile, _Schema]:
    # Its version is taken first, so that a change while the footer is read is noticed too.
    file, path = _core.ParquetFile(name), os.fsdecode(name)
    try:
        footer = _row_groups.read_footer(path)
    except _row_groups.DamageError as error:
        raise DataLossError(f"parquet: {path!r} is cut short, or not Parquet: {error}") from None
    groups = range(footer.metadata.num_row_groups)
    file.group_rows = [footer.metadata.row_group(i).num_rows for i in groups]

    leaves = footer.leaves
    if columns is not None:
        for column in columns:
            if not any(leaf.is_under(column) for leaf in leaves):
                found = ", ".join(".".join(leaf.keys) for leaf in leaves)
                raise InvalidArgumentError(f"parquet: {path!r} has no {column!r}, only {found}")
        leaves = [leaf for leaf in leaves if any(map(leaf.is_under, columns))]
    schema: _Schema = {}
    for leaf in leaves:
        dtype, where = _arrow_types.dtype_of(leaf.type), f"{'.'.join(leaf.keys)!r} of {path!r}"
        if dtype is None:
            raise WrongTypeError(
                f"parquet: {where} is {leaf.type}, which has no dtype; leave it out of columns="
            )
        if leaf.keys in schema:
            raise InvalidArgumentError(f"parquet: two columns are {where}; columns= can omit them")
        schema[leaf.keys] = (dtype._number, list(leaf.dims))
    return file, schema


def _require_alike(first: bytes, schema: _Schema, name: bytes, other: _Schema) -> None:
    def describe(spec: PlainSpec | None, path: bytes) -> str:
        if spec is None:
            return f"missing in {os.fsdecode(path)!r}"
        dims = [None if dim < 0 else dim for dim in spec[1] or ()]
        return f"{_dtypes.by_number(spec[0]).name}{dims or ''} in {os.fsdecode(path)!r}"

    for keys in (*schema, *other):
        if schema.get(keys) != other.get(keys):
            raise InvalidArgumentError(
                f"parquet: {'.'.join(keys)!r} is {describe(schema.get(keys), first)}, but "
                f"{describe(other.get(keys), name)}; columns= can leave it out"
            )
