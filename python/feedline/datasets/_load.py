"""Finds a dataset by its name."""

import os
import re
from pathlib import Path
from typing import Any, cast

from feedline._file_systems import AnyPath, is_url, path_text
from feedline._missing import refuse_arguments
from feedline.datasets import _mnist, _mrpc, _photos, _prepared
from feedline.datasets._builder import DatasetBuilder, ReadConfig, Source
from feedline.datasets._raw import Publication, RawFiles
from feedline.errors import InvalidArgumentError, NotFoundError

_NAME = re.compile(r"([A-Za-z]\w*)(?:/(\w[\w+.-]*))?(?::((?:\d+|\*)(?:\.(?:\d+|\*)){2}))?")


def load(
    name: str,
    *,
    split: Any = None,
    data_dir: "AnyPath | None" = None,
    batch_size: int | None = None,
    shuffle_files: bool = False,
    download: bool = True,
    as_supervised: bool = False,
    decoders: Any = None,
    read_config: ReadConfig | None = None,
    with_info: bool = False,
    builder_kwargs: dict[str, Any] | None = None,
    download_and_prepare_kwargs: dict[str, Any] | None = None,
    as_dataset_kwargs: dict[str, Any] | None = None,
    try_gcs: bool = False,
    file_format: str | None = None,
) -> Any:
    """Reads a dataset that TensorFlow Datasets prepared, or a known one from its raw files.

    Args:
        name: "name", "name/config", "name:1.*.*" or "name/config:1.2.3".
        split: such as "train[:80%]+test", or a nest of them. With None, a dict of every split.
        data_dir: by default $TFDS_DATA_DIR, or else ~/tensorflow_datasets. It may be a URL.
        batch_size: pads each batch with zeros. With -1, the result is one batch, not a dataset.
        shuffle_files: reads the shards in a new order every epoch.
        download: whether raw files that are missing may be downloaded.
        as_supervised: gives `(input, label)` instead of a dict.
        decoders: a dict that nests as the features do, with `decode.SkipDecoding()` for some.
        with_info: also returns the description of the splits and the features.
    """
    refuse_arguments("datasets.load", **(download_and_prepare_kwargs or {}))
    where: dict[str, Any] = {"data_dir": data_dir, "file_format": file_format}
    dataset_builder = DatasetBuilder(_find(name, **where | (builder_kwargs or {})), download)
    how = {
        "split": split,
        "batch_size": batch_size,
        "shuffle_files": shuffle_files,
        "decoders": decoders,
        "read_config": read_config,
        "as_supervised": as_supervised,
    }
    result = dataset_builder.as_dataset(**how | (as_dataset_kwargs or {}))
    return (result, dataset_builder.info) if with_info else result


def builder(name: str, *, try_gcs: bool = False, **builder_kwargs: Any) -> DatasetBuilder:
    """Finds a dataset as `load` does. `data_dir`, `config` and `version` may be given."""
    return DatasetBuilder(_find(name, **builder_kwargs))


def builder_from_directory(builder_dir: AnyPath, file_format: str | None = None) -> DatasetBuilder:
    """The prepared dataset in the folder that holds its dataset_info.json."""
    _require_tfrecord(file_format)
    return DatasetBuilder(_prepared.PreparedFolder(_folder(builder_dir)))


def _folder(path: AnyPath) -> Path:
    text = path_text(path)
    if not is_url(text):
        return Path(os.path.expanduser(text)).absolute()
    from feedline._stores.path import StorePath

    return cast(Path, StorePath(text))  # It has all that the readers of datasets use.


def _require_tfrecord(file_format: str | None) -> None:
    refuse_arguments("datasets", file_format=file_format != "tfrecord" and file_format)


def _parse_name(text: str, config: Any, version: Any) -> tuple[str, str | None, str | None]:
    head, colon, tail = text.partition(":")
    whole = head + (f"/{config}" if config else "") + colon + tail
    whole += f":{version}" if version else ""
    if (match := _NAME.fullmatch(whole)) is None:
        raise InvalidArgumentError(
            f"{whole!r} is not a dataset's name, such as 'mnist' or 'glue/mrpc:2.*.*'; "
            "`builder_from_directory` takes a path"
        )
    return match[1], match[2], match[3]


def _find(
    text: str,
    /,
    data_dir: "AnyPath | None" = None,
    config: Any = None,
    version: Any = None,
    file_format: str | None = None,
    **unsupported: Any,
) -> Source:
    refuse_arguments("datasets", **unsupported)
    _require_tfrecord(file_format)
    name, config, version = _parse_name(text, config, version)
    data_dir = data_dir or os.environ.get("TFDS_DATA_DIR")
    root = _folder(data_dir or "~/tensorflow_datasets")
    if folder := _prepared.find_folder(root, name, config, version):
        return _prepared.PreparedFolder(folder)

    known: dict[str, Publication] = {**_mnist.SOURCES, **_mrpc.SOURCES, **_photos.SOURCES}
    full_name = f"{name}/{config}" if config else name
    if full_name in known and _prepared.matches_version(version, known[full_name].info.version):
        return RawFiles(known[full_name], full_name, root if data_dir else None)
    wanted = f"{full_name}:{version}" if version else full_name
    others = _prepared.prepared_names(root, name)
    configs = [each for each in known if each.startswith(f"{name}/")]
    if configs and config is None and not others:
        # TFDS would take its first config, apple2orange or cola, which is not one of these.
        raise NotFoundError(
            f"{wanted!r} is not prepared in '{root}', and its default config is not read from raw "
            f"files; name a config that is: {', '.join(map(repr, configs))}"
        )
    raise NotFoundError(
        f"{wanted!r} is not prepared in '{root}'{f', which has {others}' if others else ''}. "
        "TensorFlow Datasets must prepare it there; only these are read from raw files: "
        + ", ".join(f"{each}:{known[each].info.version}" for each in sorted(known))
    )
