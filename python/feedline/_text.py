"""`data.TextLineDataset` and `data.experimental.CsvDataset`."""

from collections.abc import Iterable
from typing import Any

from feedline._dataset import Dataset
from feedline._ops.csv import decode_columns, separator_byte
from feedline._records import RecordDataset, read_records
from feedline._tensor import Tensor


class TextLineDataset(RecordDataset):
    """The lines of text files, as string scalars with no line end.

    A byte-order mark is dropped, and UTF-16 becomes UTF-8. Other bytes stay as they are. The
    arguments are those of `TFRecordDataset`.
    """

    def __init__(
        self,
        filenames: Any,
        compression_type: str | None = None,
        buffer_size: int | None = None,
        num_parallel_reads: int | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(read_records(filenames, "lines", compression_type, num_parallel_reads))


def csv_rows(
    filenames: Any, compression_type: Any, separator: int, use_quote_delim: Any, header: Any
) -> Dataset:
    """Each row as one string."""
    return read_records(
        filenames,
        "csv",
        compression_type,
        separator=separator,
        quoting=int(bool(use_quote_delim)),
        has_header=int(bool(header)),
    )


class CsvDataset(RecordDataset):
    """A tuple of scalars for each row of RFC 4180 files. `datasets.csv` is more forgiving.

    Each of `record_defaults` is a dtype, for a required column, or the value of a field that is
    empty or is `na_value`. Encodings are treated as by `TextLineDataset`.
    """

    def __init__(
        self,
        filenames: Any,
        record_defaults: Iterable[Any],
        compression_type: str | None = None,
        buffer_size: int | None = None,
        header: bool = False,
        field_delim: str = ",",
        use_quote_delim: bool = True,
        na_value: str = "",
        select_cols: Iterable[int] | None = None,
        exclude_cols: Iterable[int] | None = None,
    ) -> None:
        separator = separator_byte("CsvDataset", field_delim)
        arguments = record_defaults, separator, use_quote_delim, na_value, select_cols, exclude_cols

        def columns(row: Tensor) -> tuple[Tensor, ...]:
            return tuple(decode_columns(row, *arguments, from_file=True))

        rows = csv_rows(filenames, compression_type, separator, use_quote_delim, header)
        super().__init__(rows.map(columns))
