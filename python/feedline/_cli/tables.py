"""Describes CSV, JSON Lines and Parquet files, and finds the arguments that read them."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from feedline import datasets
from feedline._cli import literals
from feedline._cli.description import Description, fields_of, named_leaves
from feedline._cli.output import CommandError, counted
from feedline._cli.sources import Source
from feedline._cli.survey import SAMPLE_BYTES, Count, survey, total_size
from feedline._cli.sweep import Sweep, components_of
from feedline._dataset import Dataset
from feedline._dtypes import DType
from feedline.errors import InvalidArgumentError, OpError

READERS: dict[str, Callable[..., Dataset]] = {
    "csv": datasets.csv,
    "jsonl": datasets.jsonl,
    "parquet": datasets.parquet,
    "webdataset": datasets.webdataset,
}
_TITLES = {"csv": "Delimited text (CSV or TSV)", "jsonl": "JSON Lines", "parquet": "Parquet"}
_TRIED_ROWS = 20_000  # Of large files.
_FAULTS_BEFORE_RETRY = 100
_WANTED_ARGUMENT = re.compile(r"give (defaults|dtype)=\{'(.*?)(\.\.\.)?': \.\.\.\}", re.DOTALL)


def check_settings(settings: Mapping[str, Any]) -> None:
    for name in settings:
        if not any(name in _arguments_of(form) for form in READERS):
            raise CommandError(f"--set: no reader has an argument {name!r}")
    if not isinstance(defaults := settings.get("defaults", {}), dict):
        raise CommandError(f"--set: defaults must be a dict, got {defaults!r}")


def _arguments_of(form: str) -> list[str]:
    return list(inspect.signature(READERS[form]).parameters)[1:]


def settings_for(form: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name in _arguments_of(form)}


def read(form: str, paths: list[str], arguments: Mapping[str, Any]) -> Dataset:
    try:
        return READERS[form](paths, **arguments)
    except OpError:
        raise
    except (TypeError, AttributeError) as error:
        if not arguments:
            raise
        raise CommandError(f"--set: datasets.{form} cannot take {arguments}: {error}") from None


@dataclass
class _Trial:
    rows: int = 0
    faults: int = 0
    first_fault: str = ""
    defaults: dict[str, Any] = field(default_factory=dict)  # Those that the faults call for.


def _as_in_messages(name: str) -> str:
    return re.sub(r"[\0-\x1f]", lambda c: "\\t" if c[0] == "\t" else f"\\x{ord(c[0]):02x}", name)


def _default_of(dtype: DType) -> Any:
    return max(-1, dtype.min) if dtype.is_integer else False if dtype.is_bool else ""


def _defaults_called_for(message: str, dataset: Dataset) -> dict[str, Any]:
    wanted = _WANTED_ARGUMENT.search(message)
    if wanted is None or wanted[1] != "defaults":
        return {}
    is_meant = str.startswith if wanted[3] else str.__eq__
    return {
        name: _default_of(spec.dtype)
        for name, spec in named_leaves(dataset.element_spec)
        if not spec.dtype.is_floating and is_meant(_as_in_messages(name), wanted[2])
    }


def _try_rows(dataset: Dataset, most: int) -> _Trial:
    trial = _Trial()
    with Sweep(components_of(dataset).map(lambda *row: np.int64(0)).take(most)) as sweep:
        for fault in sweep.faults():
            trial.faults += 1
            trial.first_fault = trial.first_fault or fault.message
            trial.defaults |= _defaults_called_for(fault.message, dataset)
            if trial.defaults and trial.faults > _FAULTS_BEFORE_RETRY:
                break
        trial.rows = sweep.elements
    return trial


def _read_json(paths: list[str], arguments: dict[str, Any], notes: list[str]) -> Dataset:
    """Reads a field of several types as text, and adds that to `arguments`."""
    while True:
        try:
            return read("jsonl", paths, arguments)
        except InvalidArgumentError as error:
            wanted, dtypes = _WANTED_ARGUMENT.search(str(error)), arguments.get("dtype", {})
            if wanted is None or wanted[2] in dtypes:
                raise
            arguments["dtype"] = {**dtypes, wanted[2]: "string"}
            notes.append(
                f"{wanted[2]!r} has values of several types, so the code reads it as text."
            )


def _json_dataset(
    source: Source, arguments: dict[str, Any], sample_bytes: int, notes: list[str]
) -> Dataset:
    """With a larger sample than the reader's own, if that shows more."""
    dataset = _read_json(source.paths, arguments, notes)
    if "sample_bytes" in arguments or "spec" in arguments:
        return dataset
    wider_arguments = {**arguments, "sample_bytes": sample_bytes}
    wider_notes: list[str] = []
    try:
        wider = _read_json(source.paths, wider_arguments, wider_notes)
    except OpError:
        return dataset  # Trying the rows will come to the cause.
    if wider.element_spec == dataset.element_spec:
        return dataset
    arguments.update(wider_arguments)
    notes += wider_notes
    return wider


def describe_table(source: Source, settings: Mapping[str, Any], reads_all: bool) -> Description:
    """The code expects `files`."""
    form, arguments = source.format, settings_for(source.format, settings)
    found = Description(form, _TITLES[form], unit="row")
    if form == "parquet":
        dataset = read(form, source.paths, arguments)
        found.count = Count(len(dataset), "exact" if source.is_whole else "at least")
        size = total_size(source)
        tries_all = reads_all or (size is not None and size <= SAMPLE_BYTES)
    else:
        found.count = survey(source, reads_all=False).count
        tries_all = reads_all or found.count.kind == "exact"
        if form == "jsonl":
            sample_bytes = 10**12 if reads_all else 10**9 if tries_all else 4 * 10**6
            dataset = _json_dataset(source, arguments, sample_bytes, found.notes)
        else:
            dataset = read(form, source.paths, arguments)

    most = -1 if tries_all else _TRIED_ROWS
    while (trial := _try_rows(dataset, most)).defaults.keys() - arguments.get("defaults", {}):
        arguments["defaults"] = trial.defaults | arguments.get("defaults", {})
        dataset = read(form, source.paths, arguments)

    if trial.rows != most and source.is_whole:
        found.count = Count(trial.rows)
    else:
        found.details["surveyed"] = trial.rows
    found.schema = list(fields_of(dataset.element_spec))
    for each in found.schema:
        each.note = "missing in some rows" if each.name in arguments.get("defaults", {}) else ""
    found.code = [f"ds = {literals.call_literal(f'tf.datasets.{form}', 'files', arguments)}"]
    if trial.faults:
        found.error = f"{counted(trial.faults, 'row')} cannot be read. First: {trial.first_fault}"
    return found
