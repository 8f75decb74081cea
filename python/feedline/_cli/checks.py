"""For each format, the pipeline that checks a file. Its elements are numbers of images."""

import dataclasses
import functools
import itertools
import math
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from feedline import _convert, _core, _dtypes, audio, io
from feedline._cli import names, survey, tables
from feedline._cli.describe import idx_layout
from feedline._cli.description import named_leaves
from feedline._cli.sources import File
from feedline._cli.sweep import Problem, components_of
from feedline._dataset import Dataset
from feedline._elements import expand
from feedline._file_systems import is_url
from feedline._ops import apply
from feedline._records import FixedLengthRecordDataset, read_records
from feedline._structure import ELEMENTS
from feedline._tensor import Tensor
from feedline.datasets import _columns, features
from feedline.errors import OpError

_SURVEYED_BYTES = 4 << 20
_SURVEYED_ROWS = 32
_REQUESTS_AT_ONCE = 32
# What still reads a file whose first rows made its reader refuse it.
_LENIENT: dict[str, dict[str, Any]] = {"csv": {"dtype": "string"}, "jsonl": {"sample_bytes": 1}}


@dataclass
class Check:
    dataset: Dataset
    rough_length: float = 0  # For the progress bar.
    refusal: str = ""  # Why the reader would not start. The dataset is then a lenient one.
    note: str = ""
    columns: Mapping[str, str] | None = None  # The dtype of each, or "" unless the file states it.


def _strings(texts: Iterable[bytes]) -> _core.Value:
    return _convert.to_value(list(texts), _dtypes.string)


def _check_images(values: Tensor, name: str, are_images: bool, **size: int | None) -> Tensor:
    name = name.encode(errors="backslashreplace").decode()
    required = _strings([name.encode()] if are_images else [])
    return Tensor(_core.apply("check_images", [values._value, required], name=name, **size)[0])


def _total(counts: Iterable[Tensor]) -> Any:
    return functools.reduce(operator.add, counts, np.int64(0))


def _records(path: str, form: str) -> Dataset:
    return read_records(os.fsencode(path), form)


def _first_look(path: str, form: str) -> tuple[_core.RecordSurvey, float]:
    seen = survey.new_survey(form)
    part = seen.add(os.fsencode(path), _SURVEYED_BYTES)
    return seen, part.records / part.fraction


def _image_keys(seen: _core.RecordSurvey) -> list[bytes]:
    return [
        key for key, each in seen.features() + seen.feature_lists() if survey.holds_images(each)
    ]


def _check_tfrecord(path: str) -> Check:
    seen, length = _first_look(path, "tfrecord")
    keys, are_images = _strings(_image_keys(seen)), 0 < seen.records <= 2 * seen.images

    def check(record: Tensor) -> Tensor:
        if survey.holds_examples(seen):
            return apply.op("check_example", record, keys)
        return _check_images(record, "", are_images)

    return Check(_records(path, "tfrecord").map(check), length)


def _check_tar(path: str, arguments: Mapping[str, Any]) -> Check:
    seen, length = _first_look(path, "webdataset")
    keys = [key for key, _ in seen.features()]
    images = [key for key in keys if names.suggested_format(f"x.{os.fsdecode(key)}") == "image"]
    required = _strings(images + _image_keys(seen))
    columns = tables.read("webdataset", [path], arguments).element_spec
    needed = [os.fsencode(name) for name in columns if name not in arguments.get("defaults", {})]
    needed.remove(b"__key__")

    def check(record: Tensor) -> Tensor:
        apply.outputs("tar_sample", record._value, _strings(needed), *[_strings([])] * len(needed))
        return apply.op("check_tar_sample", record, required)

    members = dict.fromkeys(map(os.fsdecode, needed), "")
    return Check(_records(path, "webdataset").map(check), length, columns=members)


def _image_places(rows: Dataset, places: list[int]) -> set[int]:
    """Those where most values of the first rows are images."""
    balance = dict.fromkeys(places, 0)
    seen = set()
    for row in rows.take(_SURVEYED_ROWS).ignore_errors().as_numpy_iterator() if places else ():
        for place in places:
            values = [row[place]] if isinstance(row[place], bytes) else row[place].flat
            for value in itertools.islice(values, _SURVEYED_ROWS):
                is_image = bool(_core.embedded_image_format(value))
                balance[place] += 1 if is_image else -1
                seen |= {place} if is_image else set()
    return {place for place in seen if balance[place] >= 0}


def check_elements(dataset: Dataset) -> Dataset:
    """Computes all of each element, and decodes the images among its strings."""
    rows = components_of(dataset)
    # A dict's components are in the order of its sorted keys, and a composite value has several.
    leaves = dict(named_leaves(dataset.element_spec))
    numbered = ELEMENTS.pack(dataset.element_spec, list(range(len(leaves))))
    in_order = [name for name, _ in sorted(named_leaves(numbered), key=lambda leaf: leaf[1])]
    labels = [name for name in in_order for _ in expand([leaves[name]])]
    places = [i for i, (dtype, _) in enumerate(rows._plan.spec) if dtype == _dtypes.string._number]
    images = _image_places(rows, places)
    return rows.map(
        lambda *row: _total(_check_images(row[i], labels[i], i in images) for i in places)
    )


def _check_table(path: str, form: str, arguments: Mapping[str, Any]) -> Check:
    refusal = ""
    try:
        rows = tables.read(form, [path], arguments)
    except OpError as error:
        if form not in _LENIENT:
            raise
        try:
            rows, refusal = tables.read(form, [path], {**arguments, **_LENIENT[form]}), str(error)
        except OpError:
            if form != "csv" or names.suggested_format(path) == "csv" or arguments:
                raise error from None
            cause = Problem.of_message(path, str(error)).cause
            note = f"it looks like a table, but was checked only as lines: {cause}"
            return dataclasses.replace(_check_lines(path), note=note)
    leaves = dict(named_leaves(rows.element_spec))
    if form == "parquet":
        dtypes = {name: spec.dtype.name for name, spec in leaves.items()}
        return Check(check_elements(rows), len(rows), columns=dtypes)
    counts = components_of(rows).map(lambda *row: np.int64(0))
    return Check(counts, _first_look(path, form)[1], refusal, columns=dict.fromkeys(leaves, ""))


def _check_lines(path: str) -> Check:
    counts = _records(path, "lines").map(lambda line: np.int64(0))
    return Check(counts, _first_look(path, "text")[1])


def _check_idx(file: File) -> Check:
    header, (count, *shape) = idx_layout(file)
    records = FixedLengthRecordDataset(os.fsencode(file.path), math.prod(shape), header)
    return Check(records.map(lambda record: np.int64(0)), count)


def check_file(file: File, settings: Mapping[str, Any]) -> Check:
    """For a format that has many records to a file."""
    if file.format == "tfrecord":
        return _check_tfrecord(file.path)
    if file.format == "idx":
        return _check_idx(file)
    if file.format == "text":
        return _check_lines(file.path)
    arguments = tables.settings_for(file.format, settings)
    if file.format == "webdataset":
        return _check_tar(file.path, arguments)
    return _check_table(file.path, file.format, arguments)


def check_media(paths: list[str], form: str) -> Check:
    """An element for each file."""

    def check(path: Tensor) -> Any:
        if form == "image":
            return _check_images(io.read_file(path), "", are_images=True)
        audio.decode_wav(io.read_file(path))
        return np.int64(0)

    files = Dataset.from_tensor_slices([os.fsencode(path) for path in paths])
    return Check(files.map(check, _REQUESTS_AT_ONCE if is_url(paths[0]) else None), len(paths))


def check_saved(folder: str) -> Check:
    dataset = Dataset.load(folder)
    return Check(check_elements(dataset), len(dataset))


def prepared_checker(described: Any) -> Callable[[str, int], Check]:
    """Checks a shard of a length against the features that its dataset describes.

    Raises UnimplementedError if one of them cannot be decoded.
    """
    columns = _columns.columns_of(described, _columns._skipping(described))
    # The steps of an episode would be decoded only when they are read.
    columns = ELEMENTS.map(lambda c: c.steps if isinstance(c, _columns.Episode) else c, columns)
    parse = _columns.example_decoder(columns)

    def count_images(column: Any, stored: Any) -> Iterable[Tensor]:
        if isinstance(column, dict):
            return [n for key in column for n in count_images(column[key], stored[key])]
        if isinstance(column.feature, features.Image):
            height, width = column.feature.shape[-3:-1]
            return [_check_images(stored, column.key, True, height=height, width=width)]
        if column.feature.encoding != "none" and not column._is_file():
            dataclasses.replace(column, skips_decoding=False).decode(stored)
        return []

    def check(record: Tensor) -> Any:
        return _total(count_images(columns, parse(record)))

    return lambda path, length: Check(_records(path, "tfrecord").map(check), length)
