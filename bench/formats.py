"""Rows a second from Parquet, tar shards and JSON Lines, beside a plain Python loop over each."""

import io
import json
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import feedline as tf

ROWS, SAMPLES, BATCH = 200_000, 10_000, 256


def write_files(folder: Path) -> None:
    rng = np.random.default_rng(0)
    rows = [
        {"id": i, "text": rng.bytes(100).hex(), "tokens": rng.integers(0, 30_000, 32).tolist()}
        for i in range(ROWS)
    ]
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    pq.write_table(pa.Table.from_pylist(rows), folder / "rows.parquet", row_group_size=10_000)
    with tarfile.open(folder / "samples.tar", "w") as archive:
        for i in range(SAMPLES):
            for extension, content in (("cls", b"7"), ("jpg", rng.bytes(10_000))):
                member = tarfile.TarInfo(f"{i}.{extension}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))


def with_pyarrow(path: Path) -> Iterator[Any]:
    for batch in pq.ParquetFile(path).iter_batches(BATCH):
        yield batch.to_pylist()


def with_tarfile(path: Path) -> Iterator[bytes]:
    with tarfile.open(path, "r|") as archive:
        for member in archive:
            if file := archive.extractfile(member):
                yield file.read()


def with_json(path: Path) -> Iterator[Any]:
    with path.open("rb") as lines:
        yield from map(json.loads, lines)


def best_seconds(start: Callable[[Any], Iterable[Any]], source: Any) -> float:
    times = []
    for _ in range(3):
        began = time.perf_counter()
        for _ in start(source):
            pass
        times.append(time.perf_counter() - began)
    return min(times)


def main() -> None:
    readers: list[tuple[str, int, Callable[[Path], Any], Callable[[Path], Iterator[Any]]]] = [
        ("rows.parquet", ROWS, tf.datasets.parquet, with_pyarrow),
        ("samples.tar", SAMPLES, tf.datasets.webdataset, with_tarfile),
        ("rows.jsonl", ROWS, tf.datasets.jsonl, with_json),
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder)
        for file, count, reader, loop in readers:
            ours = best_seconds(iter, reader(folder / file).shuffle(1000).batch(BATCH))
            theirs = best_seconds(loop, folder / file)
            print(f"{file}: Feedline {count / ours:,.0f}, {loop.__name__} {count / theirs:,.0f}")


if __name__ == "__main__":
    main()
