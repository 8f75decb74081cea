"""Record files that either library writes, read by both."""

import gzip
import random
import zlib

import pytest
import tensorflow

import feedline


def records_of(dataset):
    return list(dataset.as_numpy_iterator())


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
@pytest.mark.parametrize("sizes", [[], [0], [5, 0, 900_000, *range(700)]], ids=len)
def test_each_reads_what_the_other_writes(tmp_path, compression, sizes):
    records = [random.Random(size).randbytes(size // 2) * 2 for size in sizes]
    for writer, reader in [(feedline, tensorflow), (tensorflow, feedline)]:
        path = str(tmp_path / writer.__name__)
        with writer.io.TFRecordWriter(path, writer.io.TFRecordOptions(compression)) as out:
            for record in records:
                out.write(record)
        assert records_of(reader.data.TFRecordDataset(path, compression)) == records


@pytest.mark.parametrize(
    ("compression", "pack"), [(None, bytes), ("GZIP", gzip.compress), ("ZLIB", zlib.compress)]
)
@pytest.mark.parametrize(("header", "footer"), [(None, None), (3, 0), (0, 11), (300_000, 4)])
@pytest.mark.parametrize("reads", [None, 2])
def test_fixed_length_records(tmp_path, compression, pack, header, footer, reads):
    paths = [str(tmp_path / str(count)) for count in (3, 0, 8)]
    for path, count in zip(paths, (3, 0, 8), strict=True):
        with open(path, "wb") as file:
            file.write(pack(random.Random(0).randbytes((header or 0) + 7 * count + (footer or 0))))
    ours, theirs = (
        records_of(
            tf.data.FixedLengthRecordDataset(paths, 7, header, footer, None, compression, reads)
        )
        for tf in (feedline, tensorflow)
    )
    assert len(theirs) == 11
    assert ours == theirs


def test_every_shared_record_file(shared_data):
    paths = [*shared_data.glob("tf*/**/*tfrecord*"), *shared_data.glob("tf*/**/*.record")]
    assert paths
    for path in paths:
        compression = "GZIP" if path.read_bytes().startswith(b"\x1f\x8b") else ""
        theirs = records_of(tensorflow.data.TFRecordDataset(str(path), compression).batch(4096))
        ours = records_of(feedline.data.TFRecordDataset(path))
        assert ours == [record for batch in theirs for record in batch], path
