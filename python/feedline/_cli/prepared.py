"""Folders that TensorFlow Datasets prepared."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from feedline._cli import literals, names
from feedline._cli.description import Description, fields_of
from feedline._cli.output import counted
from feedline._cli.sources import Source
from feedline._cli.survey import Count
from feedline.datasets import builder_from_directory, features
from feedline.datasets._load import _folder
from feedline.datasets._prepared import PreparedFolder
from feedline.errors import UnimplementedError


class Shard(NamedTuple):
    split: str
    path: str
    length: int
    is_present: bool


def open_folder(source: Source) -> tuple[PreparedFolder, list[Shard]]:
    folder = PreparedFolder(_folder(source.folder))
    if "tfrecord" not in folder._formats:
        raise UnimplementedError(f"its shards are {folder._formats[0]}, and only TFRecord is read")
    present = {names.name_of(path): path for path in source.paths}

    def shards() -> Iterator[Shard]:
        for split, info in folder.info.splits.items():
            for number, length in enumerate(info.shard_lengths):
                # A template may put shards in folders of their own, which were not listed.
                path = folder._shard_path(split, number)
                name = path.removeprefix(str(folder._folder)).lstrip("/")
                is_present = name in present or ("/" in name and _folder(path).is_file())
                yield Shard(split, f"{source.folder}/{name}", length, is_present)

    return folder, list(shards())


def _class_counts(feature: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(feature, features.Sequence):
        yield from _class_counts(feature.feature, name)
    elif isinstance(feature, features.FeaturesDict):
        for key, inner in feature.items():
            yield from _class_counts(inner, f"{name}.{key}" if name else key)
    elif isinstance(feature, features.ClassLabel) and feature.num_classes:
        yield name, f"{feature.num_classes:,} classes"


def describe_prepared(source: Source) -> Description:
    folder, shards = open_folder(source)
    info = folder.info
    found = Description("tfds", f"TensorFlow Datasets folder of {info.full_name}")
    found.count = Count(info.splits.total_num_examples)
    found.details["name"] = info.full_name
    found.details["splits"] = {name: split.num_examples for name, split in info.splits.items()}
    readable = []
    for name, split in info.splits.items():
        if missing := sum(not shard.is_present for shard in shards if shard.split == name):
            of_all = counted(split.num_shards, "shard")
            found.notes.append(f"The split {name!r} lacks {missing:,} of its {of_all}.")
        elif split.num_examples:
            readable.append(name)
    if not readable:
        found.error = "no split has examples and all its shards"
        return found

    chosen = "train" if "train" in readable else readable[0]
    spec = builder_from_directory(source.folder).as_dataset(chosen).element_spec
    classes = dict(_class_counts(info.features))
    found.schema = list(fields_of(spec))
    for each in found.schema:
        each.note = classes.get(each.name, each.note)
    found.code = [
        f"builder = tf.datasets.builder_from_directory({literals.path_literal(source.folder)})",
        f"ds = builder.as_dataset(split={chosen!r})",
    ]
    return found
