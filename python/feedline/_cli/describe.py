"""Describes a dataset of any format."""

import math
import os
import struct
from collections import Counter
from collections.abc import Mapping
from typing import Any

from feedline import _core, audio, datasets, io
from feedline._cli import literals, names, survey, tables
from feedline._cli.description import Description, Field, fields_of
from feedline._cli.examples import describe_records
from feedline._cli.output import counted, shown_path
from feedline._cli.prepared import describe_prepared
from feedline._cli.sources import UNREAD, File, Source, evenly
from feedline._cli.survey import Count
from feedline._dataset import Dataset
from feedline._tensor import Tensor
from feedline.errors import OpError

_MOST_SAMPLED_MEDIA = 256
_DECODE = "tf.io.decode_image(data, 3, expand_animations=False, apply_exif_orientation=True)"


def idx_layout(file: File) -> tuple[int, list[int]]:
    """The size of the header, and the dimensions that it gives."""
    assert file.kind is not None
    rank = file.kind.head[3]
    return 4 + 4 * rank, list(struct.unpack_from(f">{rank}I", file.kind.head, 4))


def _describe_idx(source: Source) -> Description:
    header, (count, *shape) = idx_layout(source.files[0])
    found = Description("idx", "IDX array", count=Count(count))
    found.schema = [Field("value", "uint8", list(shape))]
    found.code = [
        f"ds = tf.data.FixedLengthRecordDataset(files, {math.prod(shape)}, header_bytes={header})",
        f"ds = ds.map(lambda record: tf.reshape(tf.io.decode_raw(record, tf.uint8), {shape}))",
    ]
    kind, expected = source.files[0].kind, header + count * math.prod(shape)
    if kind and not kind.compression and kind.size != expected:
        found.error = f"it has {counted(kind.size, 'byte')}, but its header implies {expected:,}"
    return found


def _describe_saved(source: Source) -> Description:
    dataset = Dataset.load(source.folder)
    found = Description("saved", "Saved dataset", "element", Count(len(dataset)))
    found.schema = list(fields_of(dataset.element_spec))
    found.code = [f"ds = tf.data.Dataset.load({literals.path_literal(source.folder)})"]
    return found


def _sampled_paths(source: Source) -> Dataset:
    """Each path, and how it is shown."""
    sample = evenly(source.paths, _MOST_SAMPLED_MEDIA)
    shown = [shown_path(path).encode(errors="backslashreplace") for path in sample]
    return Dataset.from_tensor_slices(([os.fsencode(path) for path in sample], shown))


def _count_of_files(source: Source) -> Count:
    return Count(len(source.files), "exact" if source.is_whole else "at least")


def _describe_audio(source: Source) -> Description:
    def read(path: Tensor, shown: Tensor) -> dict[str, Tensor]:
        samples, rate = audio.decode_wav(io.read_file(path))
        return {"path": shown, "audio": samples, "sample_rate": rate}

    found = Description("wav", "WAV audio", "clip", _count_of_files(source))
    found.dataset = _sampled_paths(source).map(read)
    found.schema = [Field("audio", "float32", [None, None]), Field("sample_rate", "int32", [])]
    found.code = [
        "ds = tf.data.Dataset.from_tensor_slices(files)",
        "ds = ds.map(lambda path: tf.audio.decode_wav(tf.io.read_file(path)))",
    ]
    return found


def _classes_of(source: Source) -> dict[str, int]:
    """How many images each has. Empty if `image_folder` would not give just these files."""
    start = len(source.folder.rstrip("/")) + 1
    counts = Counter(path[start:].partition("/")[0] for path in source.paths)
    if not source.folder or not source.is_whole:
        return dict(counts) if source.folder else {}
    try:
        folder = datasets.image_folder(source.folder)
    except OpError:
        return {}
    fits = len(folder.file_paths) == len(source.files) and len(counts) > 1
    return {name: counts[name] for name in folder.class_names} if fits else {}


def _describe_images(source: Source) -> Description:
    kinds = Counter(f.kind.detail for f in source.files if f.kind and f.kind.format == "image")
    formats = f" ({', '.join(name for name, _ in kinds.most_common())})" if kinds else ""
    title = "Images" if len(source.files) > 1 else "Image"
    found = Description("image", title + formats, "image", _count_of_files(source))
    found.schema = [Field("image", "uint8", [None, None, 3])]
    found.dataset = _sampled_paths(source).map(
        lambda path, shown: {"path": shown, "image": io.read_file(path)}
    )
    if others := [f.path for f in source.files if f.kind and f.kind.format != "image"]:
        found.error = f"{shown_path(others[0])!r} is no image; `feedline verify` lists all such"
    if classes := _classes_of(source):
        found.format, found.title = "image_folder", f"Image folder{formats}"
        found.details["classes"] = classes
        found.schema.append(Field("label", "int64", []))
        found.code = [f"ds = tf.datasets.image_folder({literals.path_literal(source.folder)})"]
    else:
        found.code = [
            f"\ndef load(path):\n    data = tf.io.read_file(path)\n    return {_DECODE}\n",
            "ds = tf.data.Dataset.from_tensor_slices(files).map(load)",
        ]
    return found


def _describe_samples(
    source: Source, seen: _core.RecordSurvey, settings: Mapping[str, Any]
) -> Description:
    found = Description("webdataset", "Tar shards (WebDataset)", "sample")
    found.schema = [Field("__key__", "string", [])]
    defaults = {}
    for extension, tally in seen.features():
        name, notes = os.fsdecode(extension), ["images"] if survey.holds_images(tally) else []
        if absent := seen.records - tally.records:
            defaults[name] = b""
            notes.append(f"absent from {counted(absent, 'sample')}")
        found.schema.append(Field(name, "string", [], ", ".join(notes)))
    arguments = tables.settings_for("webdataset", settings)
    if arguments:
        columns = tables.read("webdataset", source.paths, arguments).element_spec
        if arguments.get("columns") is not None:
            found.schema = [each for each in found.schema if each.name in columns]
            defaults = {name: value for name, value in defaults.items() if name in columns}
    if defaults:
        arguments["defaults"] = defaults | (arguments.get("defaults") or {})
    found.code = [f"ds = {literals.call_literal('tf.datasets.webdataset', 'files', arguments)}"]
    return found


def _describe_stream(source: Source, settings: Mapping[str, Any], reads_all: bool) -> Description:
    surveyed = survey.survey(source, reads_all)
    if source.format == "tfrecord":
        found = describe_records(surveyed.seen)
    elif source.format == "webdataset":
        found = _describe_samples(source, surveyed.seen, settings)
    else:
        found = Description("text", "Text", "line", schema=[Field("line", "string", [])])
        found.code = ["ds = tf.data.TextLineDataset(files)"]
        oddities = {f.kind.detail for f in source.files if f.kind and f.kind.format == "text"}
        found.notes += [f"It has {each}, which are read as one." for each in oddities if each]
    found.count = surveyed.count
    if surveyed.count.kind != "exact" and source.format != "text":
        found.details["surveyed"] = surveyed.seen.records
    if surveyed.faults:
        found.error = f"there is damage, which `feedline verify` lists. First: {surveyed.faults[0]}"
    return found


def _describe_table(source: Source, settings: Mapping[str, Any], reads_all: bool) -> Description:
    """What the reader of a text format refuses is still lines, which show the user why."""
    try:
        return tables.describe_table(source, settings, reads_all)
    except OpError as error:
        if source.format == "parquet" or len(source.files) > 1:
            raise
        as_text = Source("text", "", source.files, source.is_whole)
        found = _describe_stream(as_text, settings, reads_all)
        if source.format == "csv" and names.suggested_format(source.paths[0]) != "csv":
            found.notes.append(f"It looks like a table, but needs a --set to be one: {error}")
        else:
            found.error = f"{error} (--set NAME=VALUE gives the reader an argument)"
        return found


def describe(source: Source, settings: Mapping[str, Any], reads_all: bool) -> Description:
    """Raises if there is nothing to say but why the files cannot be read."""
    if source.format in UNREAD:
        return Description("unknown", "Unknown", error=source.files[0].trouble)
    if source.format == "empty":
        return Description("empty", "Empty file", count=Count(0))
    if source.format == "tfds":
        return describe_prepared(source)
    if source.format == "saved":
        return _describe_saved(source)
    by_format = {"idx": _describe_idx, "image": _describe_images, "wav": _describe_audio}
    if source.format in by_format:
        found = by_format[source.format](source)
    elif source.format in ("csv", "jsonl", "parquet"):
        found = _describe_table(source, settings, reads_all)
    else:
        found = _describe_stream(source, settings, reads_all)
    if found.format != "image_folder":
        found.code.insert(0, literals.files_statement(source.paths, source.is_whole))
    return found
