"""The Microsoft Research Paraphrase Corpus, with the splits of GLUE."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from feedline import _dtypes
from feedline._file_systems import reporting
from feedline._ops.create import constant
from feedline.datasets import features
from feedline.datasets._csv import csv
from feedline.datasets._info import DatasetInfo
from feedline.datasets._raw import Download, Places, Table, one_shard_each, prepared_order
from feedline.errors import DataLossError

_GLUE_FILES = {"train": "train.tsv", "validation": "dev.tsv", "test": "test.tsv"}
_SENTENCES = {"sentence1": "#1 String", "sentence2": "#2 String"}
_IDS = ("#1 ID", "#2 ID")
_LABEL = "Quality"


@dataclass(frozen=True)
class Source:
    info: DatasetInfo
    train: Download  # It holds the validation pairs too.
    validation_ids: Download
    test: Download

    def read_split(self, split: str, places: Places) -> Table:
        pairs, *ids = self._locate(split, places)
        cells = _read_columns(pairs, [*_SENTENCES.values(), *_IDS] + [_LABEL] * (split != "test"))
        rows = np.arange(len(cells[_IDS[0]]), dtype=np.int32)
        if ids:
            with reporting(f"read '{ids[0]}'"):
                held_out = {tuple(line.split()) for line in ids[0].read_bytes().splitlines()}
            is_held_out = [pair in held_out for pair in zip(*map(cells.get, _IDS), strict=True)]
            rows = rows[np.array(is_held_out) == (split == "validation")]
        rows = rows[prepared_order(split, [b"%d" % row for row in rows])]
        # GLUE keeps the labels of the test split to itself.
        labels = np.full(len(rows), -1) if split == "test" else _labels(pairs, cells[_LABEL][rows])
        return {
            "idx": constant(rows),
            "label": constant(labels, _dtypes.int64),
            **{name: constant(cells[header][rows]) for name, header in _SENTENCES.items()},
        }

    def _locate(self, split: str, places: Places) -> Sequence[Path]:
        """The file of pairs, and the file of validation ids if the pairs are not yet split."""
        needed = [self.test] if split == "test" else [self.train, self.validation_ids]
        folders = places.folders()
        as_published = [download.file_name for download in needed]
        as_in_glue = [name.removeprefix("mrpc_") for name in as_published]
        for folder in (each for place in folders for each in (place, place / "MRPC")):
            for names in (as_published, as_in_glue):
                paths = [folder / name for name in names]
                if all(path.is_file() for path in paths):
                    return paths
            if _has_pairs(folder / _GLUE_FILES[split]):
                return [folder / _GLUE_FILES[split]]
        return [places.fetch(download, folders) for download in needed]


def _has_pairs(path: Path) -> bool:
    """Every task of GLUE has files of the same names."""
    if not path.is_file():
        return False
    with reporting(f"read '{path}'"), path.open("rb") as file:
        return b"#1 String" in file.readline(1000)


def _read_columns(path: Path, headers: list[str]) -> dict[str, Any]:
    rows = csv(path, dtype=_dtypes.string, separator="\t", quotes=False, strip=False)
    if missing := [header for header in headers if header not in rows.element_spec]:
        raise DataLossError(f"glue/mrpc: '{path}' lacks the columns {missing}")
    batches = list(rows.batch(1024).as_numpy_iterator())
    if not batches:
        raise DataLossError(f"glue/mrpc: '{path}' has no rows")
    return {header: np.concatenate([batch[header] for batch in batches]) for header in headers}


def _labels(path: Path, cells: Any) -> Any:
    if unknown := set(cells) - {b"0", b"1"}:
        raise DataLossError(f"glue/mrpc: '{path}' has the label {min(unknown)!r}, not 0 or 1")
    return (cells == b"1").astype(np.int64)


SOURCES = {
    # By Dolan, Brockett and Quirk. Facebook's SentEval hosts the pairs, and GLUE the ids.
    "glue/mrpc": Source(
        DatasetInfo(
            name="glue",
            config_name="mrpc",
            version="2.0.0",
            features=features.FeaturesDict(
                {
                    "idx": features.Tensor(shape=(), dtype=_dtypes.int32),
                    "label": features.ClassLabel(names=["not_equivalent", "equivalent"]),
                    **{name: features.Text() for name in _SENTENCES},
                }
            ),
            splits=one_shard_each({"train": 3668, "validation": 408, "test": 1725}),
        ),
        train=Download(
            "msr_paraphrase_train.txt",
            "https://dl.fbaipublicfiles.com/senteval/senteval_data/msr_paraphrase_train.txt",
            "60a9b09084528f0673eedee2b69cb941920f0b8cd0eeccefc464a98768457f89",
        ),
        validation_ids=Download(
            "mrpc_dev_ids.tsv",
            "https://firebasestorage.googleapis.com/v0/b/mtl-sentence-representations.appspot.com"
            "/o/data%2Fmrpc_dev_ids.tsv?alt=media&token=ec5c0836-31d5-48f4-b431-7480817f1adc",
            "971d7767d81b997fd9060ade0ec23c4fc31cbb226a55d1bd4a1bac474eb81dc7",
        ),
        test=Download(
            "msr_paraphrase_test.txt",
            "https://dl.fbaipublicfiles.com/senteval/senteval_data/msr_paraphrase_test.txt",
            "a04e271090879aaba6423d65b94950c089298587d9c084bf9cd7439bd785f784",
        ),
    )
}
