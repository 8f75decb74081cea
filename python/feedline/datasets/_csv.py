"""`datasets.csv`."""

import codecs
from collections.abc import Iterable, Mapping
from typing import Any

from feedline import _convert, _core
from feedline._dataset import Dataset
from feedline._tensor import Tensor
from feedline.datasets._arguments import WIDEST, dtype_number, files_of, some_names, texts_of
from feedline.errors import InvalidArgumentError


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
        files_of("csv", paths),
        dtype=None if dtype is None or dtype is by_name else dtype_number(dtype),
        dtypes={name: dtype_number(each) for name, each in by_name.items()},
        columns=some_names("csv", "columns", columns),
        defaults={
            name: _convert.to_value(value, WIDEST.get(type(value)))
            for name, value in (defaults or {}).items()
        },
        missing=texts_of(missing),
        encoding=None if encoding is None else _standard_name(encoding),
        separator=separator,
        quotes=quotes,
        decimal=decimal,
        strip=strip,
        skip_lines=skip_lines,
        header=header,
        names=some_names("csv", "names", names),
        comment=comment,
        footer=footer,
        sample_bytes=sample_bytes,
    )

    def by_header(*cells: Tensor) -> dict[str, Tensor]:
        return dict(zip(found, cells, strict=True))

    return Dataset._make(plan, (...,) * len(found)).map(by_header)


def _standard_name(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name.removesuffix("-sig")
    except LookupError:
        raise InvalidArgumentError(f"csv: there is no encoding named {encoding!r}") from None
