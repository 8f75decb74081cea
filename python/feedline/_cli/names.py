"""What the names of files suggest. That counts only where their content leaves a doubt."""

import os
import re
from collections.abc import Iterable, Iterator

from feedline._file_systems import is_url
from feedline.datasets._image_folder import _is_image

_SUGGESTIONS = {
    "tfrecord": re.compile(r"[._](tfrecords?|tfrec)(-\d+-of-\d+)?$|\.record(-\d+-of-\d+)?$"),
    "webdataset": re.compile(r"\.(tar|tgz)$"),
    "parquet": re.compile(r"\.parquet$"),
    "wav": re.compile(r"\.wav$"),
    "csv": re.compile(r"\.(csv|tsv)$"),
    "jsonl": re.compile(r"\.(jsonl|ndjson)$"),
}
_NUMBER = re.compile(r"[0-9a-f]{8,}|\d+")
_SHARD = re.compile(r"(.*-)(\d+)(-of-(\d{1,6})(?!\d).*)", re.DOTALL)


def name_of(path: str) -> str:
    return os.path.basename(path.partition("?")[0] if is_url(path) else path)


def suggested_format(path: str) -> str | None:
    name = name_of(path).lower()
    if _is_image(name):
        return "image"
    name = name.removesuffix(".gz")
    return next((each for each, pattern in _SUGGESTIONS.items() if pattern.search(name)), None)


def family_of(path: str) -> tuple[str, str]:
    """What the shards of one set have in common."""
    return os.path.dirname(path), _NUMBER.sub("0", name_of(path))


def missing_shards(paths: Iterable[str]) -> Iterator[str]:
    """The gaps among names such as "train-00001-of-00008", which may count from 0 or from 1."""
    sets: dict[tuple[str, str, int], list[str]] = {}
    for path in paths:
        if shard := _SHARD.fullmatch(name_of(path)):
            start = os.path.join(os.path.dirname(path), shard[1])
            sets.setdefault((start, shard[3], int(shard[4])), []).append(shard[2])
    for (start, end, total), numbers in sets.items():
        present, digits = set(map(int, numbers)), min(map(len, numbers))
        first = 1 if total in present and 0 not in present else 0
        for number in range(first, first + total):
            if number not in present:
                yield f"{start}{number:0{digits}}{end}"
