"""`feedline inspect`."""

import argparse
import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from feedline._cli import literals, preview, sheet, tables
from feedline._cli.describe import describe
from feedline._cli.description import Description
from feedline._cli.output import (
    BAD_DATA,
    SUCCESS,
    CommandError,
    Output,
    counted,
    printable,
    shown_path,
    size_text,
)
from feedline._cli.sources import UNREAD, Finder, Source, evenly
from feedline._cli.survey import total_size
from feedline._credentials import hide_credentials
from feedline._dataset import Dataset
from feedline.errors import OpError

_MOST_DATASETS = 20
_MOST_LISTED = 10
_RECORDS_FOR_SHEET = 256
_WIDEST_NAME = 40


def _label_of(source: Source) -> str:
    paths = source.paths
    if source.folder or len(paths) == 1:
        return shown_path(source.folder or paths[0])
    return "*".join(literals.common_ends([*map(shown_path, paths)]))


def _dataset_of(found: Description) -> Dataset | None:
    """Running the code is how its records come to be the ones that are shown."""
    if found.dataset is not None or not found.code:
        return found.dataset
    made: dict[str, Any] = {}
    exec("\n".join([literals.IMPORT, *found.code]), made)
    dataset: Dataset = made["ds"]
    return dataset


def _first_records(found: Description, most: int) -> Iterator[Any]:
    """Those that fail are left out, and the first such becomes the description's error."""
    try:
        dataset = _dataset_of(found) if most else None
    except OpError as error:
        dataset, found.error = None, found.error or str(error)
    if dataset is None:
        return
    with iter(dataset.take(most)) as records:
        for _ in range(most):
            try:
                yield next(records)
            except StopIteration:
                return
            except OpError as error:
                found.error = found.error or str(error)


def _shown_code(source: Source, found: Description) -> str | None:
    if not found.code:
        return None
    code = "\n".join([literals.IMPORT, "", *found.code]) + "\n"
    if all(shown_path(path) == path for path in (source.folder, *source.paths)):
        return code
    found.notes.append("The code has *** in place of the URL's credentials.")
    return "\n".join(map(hide_credentials, code.split("\n")))


def _entry_of(source: Source, found: Description, most_records: int) -> dict[str, Any]:
    try:
        records = [preview.preview(each) for each in _first_records(found, most_records)]
    except OpError as error:  # From the steps of an episode.
        records, found.error = [], found.error or str(error)
    found.error = found.error or next(preview.image_errors(records), None)
    if found.details.get("content") == "SequenceExample":
        records = [{"context": each["0"], "steps": each["1"]} for each in records]
    code = _shown_code(source, found)
    if not source.is_whole:
        found.notes.append("Only a part of the folder was listed; --all lists the rest.")
    compressions = {file.kind.compression or "none" for file in source.files if file.kind}
    return {
        "path": _label_of(source),
        "format": found.format,
        "description": found.title,
        "compression": ", ".join(sorted(compressions)) or None,
        "files": len(source.files) or None,
        "bytes": total_size(source) if source.files and source.is_whole else None,
        "unit": found.unit,
        "count": found.count and found.count.value,
        "count_is": found.count and found.count.kind,
        **found.details,
        "schema": [dataclasses.asdict(each) for each in found.schema],
        "records": records,
        "code": code,
        "notes": [hide_credentials(note) for note in found.notes],
        "error": found.error and hide_credentials(found.error),
    }


def _described(source: Source, options: argparse.Namespace) -> list[tuple[Source, Description]]:
    """Tables whose names are alike may yet have different columns. Each is then its own."""
    try:
        return [(source, describe(source, dict(options.settings), options.all))]
    except OpError as error:
        if source.format not in tables.READERS or not 1 < len(source.files) <= _MOST_DATASETS:
            return [(source, Description(source.format, source.format, error=str(error)))]
        parts = [Source(source.format, "", [file]) for file in source.files]
        described = [each for part in parts for each in _described(part, options)]
        described[0][1].notes.append(f"The files cannot be read as one dataset: {error}")
        return described


def _print_table(output: Output, rows: Sequence[Sequence[str]], indent: str) -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [min(max(map(len, column)), _WIDEST_NAME) for column in zip(*cells, strict=True)]
    for row in cells:
        output.line((indent + "  ".join(map(str.ljust, row, widths))).rstrip())


def _some(items: Sequence[str]) -> str:
    more = f", and {len(items) - _MOST_LISTED:,} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(items[:_MOST_LISTED]) + more


def _facts_of(entry: dict[str, Any]) -> Iterator[tuple[str, str]]:
    is_compressed = entry["compression"] not in (None, "none")
    yield "Format", entry["description"] + (f", {entry['compression']}" if is_compressed else "")
    if entry["files"]:
        size = "" if entry["bytes"] is None else f", {size_text(entry['bytes'])}"
        yield "Files", f"{entry['files']:,}{size}"
    if entry["count"] is not None:
        forms = {"exact": "{}", "estimate": "about {} (an estimate; --all counts them)"}
        form = forms.get(entry["count_is"], "at least {} (--all counts them)")
        yield "Count", form.format(counted(entry["count"], entry["unit"]))
    for key in ("splits", "classes"):
        if key in entry:
            yield key.capitalize(), _some([f"{name} ({n:,})" for name, n in entry[key].items()])
    if "surveyed" in entry:
        seen = counted(entry["surveyed"], entry["unit"])
        yield "Surveyed", f"{seen}; later ones may not fit the schema or the code"
    yield from (("Note", note) for note in entry["notes"])
    if entry["error"]:
        yield "Error", entry["error"]


def _print_entry(output: Output, entry: dict[str, Any]) -> None:
    output.line(entry["path"])
    _print_table(output, list(_facts_of(entry)), "  ")
    if entry["schema"]:
        output.line()
        output.line("Schema")
        rows = [
            (each["name"], each["dtype"] + str(each["shape"] or ""), each["note"])
            for each in entry["schema"]
        ]
        _print_table(output, rows, "  ")
    if entry["records"]:
        output.line()
        output.line("Records")
    for number, record in enumerate(entry["records"]):
        values = preview.rows_of(record)
        if number and len(values) > 1:
            output.line()
        _print_table(
            output, [row[1:] if len(values) == 1 and not row[0] else row for row in values], "  "
        )
    if entry["code"]:
        output.line()
        output.line("Code")
        for line in entry["code"].splitlines():
            output.line(line)
    output.line()


def _is_incidental(source: Source) -> bool:
    """Such as a licence beside the data."""
    return source.format in ("text", "empty", *UNREAD) and not source.files[0].is_named


def _thumbnails(found: Description, most: int) -> list[sheet.Pixels]:
    """Of the first records, or from all over a folder of images."""
    if (files := found.dataset) is not None:
        places = Dataset.from_tensor_slices(np.array(evenly(range(len(files)), most), np.int64))
        found.dataset = places.flat_map(lambda place: files.skip(place).take(1))
    images = map(sheet.images_in, _first_records(found, _RECORDS_FOR_SHEET))
    return list(itertools.islice(itertools.chain.from_iterable(images), most))


def _write_sheet(path: str, described: list[tuple[Source, Description]]) -> int:
    thumbnails = [each for _, found in described for each in _thumbnails(found, sheet.MOST_IMAGES)]
    if not thumbnails:
        raise CommandError("--sheet: the first records hold no images", BAD_DATA)
    thumbnails = evenly(thumbnails, sheet.MOST_IMAGES)
    sheet.write(path, thumbnails)
    return len(thumbnails)


def run(options: argparse.Namespace, output: Output) -> int:
    tables.check_settings(dict(options.settings))
    if options.sheet is not None:
        sheet.check_target(options.sheet)
    sources = Finder(options.format, not options.all, is_suspicious=False).find(options.paths)
    if not sources:
        raise CommandError(f"there are no files in {shown_path(options.paths[0])!r}")
    chosen = [source for source in sources if not _is_incidental(source)] or sources
    chosen = chosen if options.all else chosen[:_MOST_DATASETS]
    passed = {id(source) for source in sources} - {id(source) for source in chosen}

    described, entries = [], []
    for source in chosen:
        for part, found in _described(source, options):
            described.append((part, found))
            entries.append(_entry_of(part, found, options.records))
            _print_entry(output, entries[-1])
            output.flush()
    others = [_label_of(source) for source in sources if id(source) in passed]
    if others:
        output.line(f"Not shown, unless you name them: {_some(others)}")
    document: dict[str, Any] = {"datasets": entries, "not_shown": others}
    if options.sheet is not None:
        count = _write_sheet(options.sheet, described)
        document["sheet"] = {"path": shown_path(options.sheet), "images": count}
        output.line(f"Wrote {counted(count, 'image')} to {shown_path(options.sheet)}")
    output.document(document)
    return BAD_DATA if any(entry["error"] for entry in entries) else SUCCESS
