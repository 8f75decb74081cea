"""`data.experimental.make_csv_dataset`.

Its names and dtypes are TensorFlow's, which are those that Python's `csv`, `int` and `float` give.
"""

import csv
import math
import os
from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from feedline import _dtypes
from feedline._dataset import AUTOTUNE, Dataset
from feedline._ops.csv import separator_byte
from feedline._tensor import Tensor
from feedline._text import CsvDataset, csv_rows
from feedline.errors import InvalidArgumentError
from feedline.io import gfile

# Each holds whatever those before it do.
_WIDENING = [_dtypes.int32, _dtypes.int64, _dtypes.float32, _dtypes.float64, _dtypes.string]
_FLOAT32_OVERFLOW = 2.0**128 - 2.0**103


def _refusal(problem: str) -> InvalidArgumentError:
    return InvalidArgumentError(f"make_csv_dataset: {problem}")


@dataclass
class _Files:
    paths: list[str]
    compression_type: Any
    separator: int
    use_quote_delim: bool
    encoding: str

    def rows(self, path: str, header: bool) -> Iterator[list[str]]:
        # Text in a wide encoding has become UTF-8 by now.
        encoding = "utf-8" if b"\0" in "a".encode(self.encoding) else self.encoding
        rows = csv_rows(
            os.fsencode(path), self.compression_type, self.separator, self.use_quote_delim, header
        )
        with rows.as_numpy_iterator() as records:
            try:
                yield from csv.reader(
                    (record.decode(encoding) for record in records),
                    delimiter=chr(self.separator),
                    quoting=csv.QUOTE_MINIMAL if self.use_quote_delim else csv.QUOTE_NONE,
                )
            except (UnicodeDecodeError, csv.Error) as error:
                raise _refusal(
                    f"cannot read {path!r} with encoding={encoding!r}: {error}"
                ) from None

    def names(self) -> list[str]:
        headers = [next(self.rows(path, False), None) for path in self.paths]
        for path, names in zip(self.paths, headers, strict=True):
            if names is None:
                raise _refusal(f"{path!r} is empty, and so has no header")
            if names != headers[0]:
                raise _refusal(f"{path!r} has the columns {names}, not {headers[0]}")
        return headers[0] or []

    def data(self, width: int, header: bool) -> Iterator[list[str]]:
        for path in self.paths:
            for number, row in enumerate(self.rows(path, header), 1 + header):
                if len(row) != width:
                    raise _refusal(
                        f"row {number} of {path!r} has {len(row)} fields, not {width}; "
                        "datasets.csv reads blank rows, titles and other separators"
                    )
                yield row


def _narrowest(cell: str) -> int:
    """A place in _WIDENING."""
    try:
        if -(2**63) <= (whole := int(cell)) < 2**63:
            return 0 if -(2**31) <= whole < 2**31 else 1
    except ValueError:
        pass
    try:
        real = float(cell)
    except ValueError:
        return 4
    return 2 if real < _FLOAT32_OVERFLOW else 3 if real < math.inf else 4


def _inferred_defaults(
    rows: Iterable[list[str]], columns: Sequence[int], na_value: str
) -> list[Any]:
    widest: dict[int, int] = {}
    for row in rows:
        for column in columns:
            if row[column] not in ("", na_value):
                widest[column] = max(widest.get(column, 0), _narrowest(row[column]))
    dtypes = (_WIDENING[widest.get(column, -1)] for column in columns)
    return ["" if dtype is _dtypes.string else dtype.as_numpy_dtype(0) for dtype in dtypes]


def _require_distinct(what: str, items: Iterable[Any]) -> None:
    if repeated := [item for item, count in Counter(items).items() if count > 1]:
        raise _refusal(f"{what} has duplicates: {repeated}")


def _selected(select_columns: Iterable[int | str], names: Sequence[str]) -> list[int]:
    places: dict[int | str, int] = {key: i for i, name in enumerate(names) for key in (i, name)}
    for column in (wanted := list(select_columns)):
        if column not in places:
            raise _refusal(f"select_columns has {column!r}, but the columns are {list(names)}")
    columns = sorted(places[column] for column in wanted)
    _require_distinct("select_columns", (names[i] for i in columns))
    return columns


def make_csv_dataset(
    file_pattern: Any,
    batch_size: int,
    column_names: Sequence[str] | None = None,
    column_defaults: Sequence[Any] | None = None,
    label_name: str | None = None,
    select_columns: Iterable[int | str] | None = None,
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    header: bool = True,
    num_epochs: int | None = None,
    shuffle: bool = True,
    shuffle_buffer_size: int = 10000,
    shuffle_seed: int | None = None,
    prefetch_buffer_size: int | None = None,
    num_parallel_reads: int | None = None,
    sloppy: bool = False,
    num_rows_for_inference: int | None = 100,
    compression_type: str | None = None,
    ignore_errors: bool = False,
    encoding: str = "utf-8",
) -> Dataset:
    """Batches of CSV rows: a dict of columns, or that and the column `label_name`.

    By default it shuffles, and repeats without end. `sloppy` has no effect.
    """
    paths = sorted(gfile.glob(file_pattern))
    if not paths:
        raise _refusal(f"no files match {file_pattern!r}")
    separator = separator_byte("make_csv_dataset", field_delim)
    files = _Files(paths, compression_type, separator, use_quote_delim, encoding)
    if column_names is None and not header:
        raise _refusal("with header=False, it needs column_names")
    all_names = files.names() if column_names is None else list(column_names)
    _require_distinct("column_names or the header", all_names)
    selected = None if select_columns is None else _selected(select_columns, all_names)
    columns = range(len(all_names)) if selected is None else selected
    names = [all_names[i] for i in columns]
    if column_defaults is None:
        sample = islice(files.data(len(all_names), header), num_rows_for_inference)
        column_defaults = _inferred_defaults(sample, columns, na_value)
    defaults = list(column_defaults)
    if len(defaults) != len(names):
        raise _refusal(f"column_defaults has {len(defaults)} values for the columns {names}")
    if label_name is not None and label_name not in names:
        raise _refusal(f"label_name is {label_name!r}, but the columns are {names}")

    def read(filenames: Any) -> Dataset:
        rows = CsvDataset(
            filenames,
            defaults,
            compression_type,
            header=header,
            field_delim=field_delim,
            use_quote_delim=use_quote_delim,
            na_value=na_value,
            select_cols=selected,
        )
        return rows.ignore_errors() if ignore_errors else rows

    def by_name(*values: Tensor) -> Any:
        features = OrderedDict(zip(names, values, strict=True))
        return features if label_name is None else (features, features.pop(label_name))

    dataset = Dataset.from_tensor_slices([os.fsencode(path) for path in paths])
    if shuffle:
        dataset = dataset.shuffle(len(paths), shuffle_seed)
    if num_parallel_reads in (None, 1):
        dataset = read(dataset)
    else:
        dataset = dataset.interleave(read, num_parallel_reads, num_parallel_calls=AUTOTUNE)
    if shuffle:
        dataset = dataset.shuffle(shuffle_buffer_size, shuffle_seed)
    if num_epochs != 1:
        dataset = dataset.repeat(num_epochs)
    batches = dataset.map(by_name).batch(batch_size, drop_remainder=num_epochs is None)
    return batches.prefetch(prefetch_buffer_size)
