"""`datasets.csv`."""

import codecs
import os
from collections.abc import Iterable, Mapping
from typing import Any

from feedline import _convert, _core, _dtypes, _listing
from feedline._dataset import Dataset
from feedline._file_systems import AnyPath, path_text
from feedline._tensor import Tensor
from feedline.errors import InvalidArgumentError, NotFoundError
from feedline.io import gfile

_WIDEST = {int: _dtypes.int64, float: _dtypes.float64, str: _dtypes.string}


def csv(
    paths: Any,
    *,
    dtype: Any = None,
    columns: str | Iterable[str] | None = None,
    defaults: Mapping[str, Any] | None = None,
    missing: str | Iterable[str] | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    quotes: bool | None = None,
    decimal: str | None = None,
    strip: bool | None = None,
    skip_lines: int | None = None,
    header: bool | None = None,
    names: Iterable[str] | None = None,
    comment: str | None = None,
    footer: str | None = None,
    sample_bytes: int | None = None,
) -> Dataset:
    """A dict of scalars for each row of CSV or TSV files, by the names in their headers.

    `paths` is a path, a pattern, or a list of them. The start of each file is read now, to learn
    how it was saved and which columns are int64, float64, bool or string. `dtype` overrides that:
    one for all columns, or a dict for some. Every other argument that is given overrides what
    would be detected; docs/text.md describes them.
    """
    by_name = dtype if isinstance(dtype, Mapping) else {}
    plan, found = _core.csv_table(
        [os.fsencode(file) for path in _listed_paths(paths) for file in _files_at(path)],
        dtype=None if dtype is None or dtype is by_name else _dtype_number(dtype),
        dtypes={name: _dtype_number(each) for name, each in by_name.items()},
        columns=_some_names("columns", columns),
        defaults={
            name: _convert.to_value(value, _WIDEST.get(type(value)))
            for name, value in (defaults or {}).items()
        },
        missing=_texts(missing),
        encoding=None if encoding is None else _standard_name(encoding),
        separator=separator,
        quotes=quotes,
        decimal=decimal,
        strip=strip,
        skip_lines=skip_lines,
        header=header,
        names=_some_names("names", names),
        comment=comment,
        footer=footer,
        sample_bytes=sample_bytes,
    )

    def by_header(*cells: Tensor) -> dict[str, Tensor]:
        return dict(zip(found, cells, strict=True))

    return Dataset._make(plan, (...,) * len(found)).map(by_header)


def _listed_paths(paths: Any) -> Iterable[AnyPath]:
    given = paths.numpy() if isinstance(paths, Tensor) else paths
    is_list = isinstance(given, Iterable) and not isinstance(given, (str, bytes))
    return given if is_list else [given]


def _files_at(path: AnyPath) -> list[str]:
    """A file's own name comes first, since it may have brackets in it."""
    name = path_text(path)
    files = [name] if gfile.exists(name) else _listing.matching_paths(name)
    if not files:
        raise NotFoundError(f"csv: no file matches {name!r}")
    return files


def _dtype_number(dtype: Any) -> int:
    is_builtin = isinstance(dtype, type) and dtype in _WIDEST
    return (_WIDEST[dtype] if is_builtin else _dtypes.as_dtype(dtype))._number


def _texts(texts: str | Iterable[str] | None) -> list[str] | None:
    if texts is None:
        return None
    return [texts] if isinstance(texts, str) else list(texts)


def _some_names(what: str, names: str | Iterable[str] | None) -> list[str] | None:
    listed = _texts(names)
    if listed == []:
        raise InvalidArgumentError(f"csv: {what} cannot be empty")
    return listed


def _standard_name(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name.removesuffix("-sig")
    except LookupError:
        raise InvalidArgumentError(f"csv: there is no encoding named {encoding!r}") from None
