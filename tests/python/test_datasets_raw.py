"""MRPC and the photo datasets, from folders, from archives and from a local server."""

import csv
import dataclasses
import gzip
import hashlib
import io
import os
import shutil
import stat
import tarfile
import zipfile

import numpy as np
import pytest
from PIL import Image

import feedline as tf
from feedline.datasets import _archive, _mrpc, _photos, _raw
from publisher import isolate, serving

FLOWERS = ["dandelion", "daisy", "tulips", "sunflowers", "roses"]
PUBLISHED_IDS = _mrpc.SOURCES["glue/mrpc"].validation_ids
HEADER = "\ufeffQuality\t#1 ID\t#2 ID\t#1 String\t#2 String\r\n"
PAIRS = [(i % 2, 10 + i, 20 + i, f'"Say {i}, he said', f'é "{i}"') for i in range(6)]


def jpeg(grey):
    out = io.BytesIO()
    Image.new("RGB", (8, 8), (grey,) * 3).save(out, "JPEG", quality=100)
    return out.getvalue()


def tgz(members):
    """`members` has bytes for a file, or the fields of a header."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, member in members.items():
            header, content = tarfile.TarInfo(name), member if isinstance(member, bytes) else b""
            header.size = len(content)
            for field, value in ({} if member is content else member).items():
                setattr(header, field, value)
            archive.addfile(header, io.BytesIO(content))
    return gzip.compress(out.getvalue(), mtime=0)


def zipped(members, mode=stat.S_IFREG, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in members.items():
            header = zipfile.ZipInfo(name)
            header.external_attr = mode << 16
            archive.writestr(header, content, method)
    return out.getvalue()


def tsv(rows):
    return (HEADER + "".join("\t".join(map(str, row)) + "\r\n" for row in rows)).encode()


# The grey of each photo tells its class and its number.
SERVED = {
    "flower_photos.tgz": tgz(
        {
            f"./flower_photos/{name}/{i}.jpg": jpeg(40 * label + i)
            for label, name in enumerate(FLOWERS)
            for i in range(4)
        }
        | {"flower_photos/LICENSE.txt": b"text", "flower_photos": {"type": tarfile.DIRTYPE}}
    ),
    "horse2zebra.zip": zipped(
        {
            f"horse2zebra/{split}/{i}.jpg": jpeg(40 * number + i)
            for number, split in enumerate(["trainA", "trainB", "testA", "testB"])
            for i in range(number + 1)
        }
    ),
    "msr_paraphrase_train.txt": tsv(PAIRS),
    "msr_paraphrase_test.txt": tsv(PAIRS[:3]),
    "mrpc_dev_ids.tsv": b"11\t21\n14\t24\n12\t25\n",
}


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Every test has it, so that no source points at a real host or a real folder."""
    isolate(tmp_path, monkeypatch)
    with serving(dict(SERVED)) as server:
        for module in (_mrpc, _photos):
            for name, source in module.SOURCES.items():
                local = {
                    field: _raw.Download(
                        value.file_name,
                        server.url + value.file_name,
                        hashlib.sha256(SERVED[value.file_name]).hexdigest(),
                    )
                    for field, value in vars(source).items()
                    if isinstance(value, _raw.Download)
                }
                monkeypatch.setitem(module.SOURCES, name, dataclasses.replace(source, **local))
        yield server


def read(dataset):
    options = tf.data.Options()
    options.require_native = True
    return list(dataset.with_options(options).as_numpy_iterator())


def test_flowers_are_downloaded_once_and_mixed(server, tmp_path):
    for _ in range(2):
        flowers, info = tf.datasets.load(
            "tf_flowers", split="train", as_supervised=True, with_info=True
        )
    assert server.requests == ["flower_photos.tgz"]
    folder = tmp_path / "cache/feedline/datasets/tf_flowers"
    assert sorted(os.listdir(folder)) == ["flower_photos", "flower_photos.tgz"]
    assert (info.features["label"].names, info.splits["train"].num_examples) == (FLOWERS, 20)
    assert flowers.element_spec[0] == tf.TensorSpec([None, None, 3], tf.uint8)
    found = [(label, image[0, 0, 0] - 40 * label) for image, label in read(flowers)]
    assert found == sorted(
        ((label, i) for label in range(5) for i in range(4)),
        key=lambda pair: hashlib.md5(f"train{FLOWERS[pair[0]]}/{pair[1]}.jpg".encode()).digest(),
    )
    assert len(read(flowers.global_shuffle())) == 20


def test_horses_and_zebras_from_an_archive_that_is_there(server, tmp_path, monkeypatch):
    (tmp_path / "horse2zebra.zip").write_bytes(SERVED["horse2zebra.zip"])
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    splits = tf.datasets.load("cycle_gan/horse2zebra", download=False, batch_size=-1)
    labels = {name: batch["label"].numpy().tolist() for name, batch in splits.items()}
    assert labels == {"trainA": [0], "trainB": [1, 1], "testA": [0] * 3, "testB": [1] * 4}
    skip = {"image": tf.datasets.decode.SkipDecoding()}
    stored = tf.datasets.load("cycle_gan/horse2zebra", split="trainA", decoders=skip)
    assert (read(stored), server.requests) == ([{"image": jpeg(0), "label": 0}], [])


def test_info_counts_the_files_that_are_there(server):
    def size():
        return tf.datasets.builder("tf_flowers").info.splits["train"].num_examples

    assert (size(), server.requests) == (3670, [])
    tf.datasets.builder("tf_flowers").download_and_prepare()
    assert size() == 20


def test_a_missing_config_is_named():
    with pytest.raises(tf.errors.NotFoundError, match=r"name a config.*'cycle_gan/horse2zebra'"):
        tf.datasets.load("cycle_gan")


def test_the_progress_bar_can_be_turned_off(capsys):
    tf.datasets.disable_progress_bar()
    try:
        tf.datasets.load("tf_flowers")
    finally:
        tf.datasets.enable_progress_bar()
    assert capsys.readouterr().err == ""
    tf.datasets.load("cycle_gan/horse2zebra")
    assert "100%" in capsys.readouterr().err


def test_an_incomplete_folder_is_not_overwritten(tmp_path):
    (tmp_path / "tf_flowers/flower_photos/daisy").mkdir(parents=True)
    with pytest.raises(tf.errors.NotFoundError, match=r"flower_photos' lacks some of"):
        tf.datasets.load("tf_flowers", data_dir=tmp_path)


def rows_of(dataset):
    return sorted(
        (row["idx"], row["label"], row["sentence1"].decode(), row["sentence2"].decode())
        for row in read(dataset)
    )


def test_mrpc_is_split_by_its_ids(server):
    assert len(tf.datasets.load("glue/mrpc", split="test")) == 3
    assert server.requests == ["msr_paraphrase_test.txt"]
    splits, info = tf.datasets.load("glue/mrpc", with_info=True)
    rows = [(i, label, first, second) for i, (label, _, _, first, second) in enumerate(PAIRS)]
    assert rows_of(splits["validation"]) == [rows[1], rows[4]]
    assert rows_of(splits["train"]) == [rows[i] for i in (0, 2, 3, 5)]
    assert rows_of(splits["test"]) == [(i, -1, *texts) for i, _, *texts in rows[:3]]
    assert {name: spec.dtype for name, spec in splits["test"].element_spec.items()} == {
        "idx": tf.int32,
        "label": tf.int64,
        "sentence1": tf.string,
        "sentence2": tf.string,
    }
    assert info.features["label"].int2str(1) == "equivalent"
    with pytest.raises(tf.errors.InvalidArgumentError, match="as_supervised"):
        tf.datasets.load("glue/mrpc", as_supervised=True)


def test_mrpc_in_the_layout_of_glue(tmp_path, server):
    (tmp_path / "train.tsv").write_text("sentence\tlabel\nanother task\t1\n")
    (tmp_path / "MRPC").mkdir()
    (tmp_path / "MRPC/train.tsv").write_bytes(tsv(PAIRS[:5]))
    (tmp_path / "MRPC/dev.tsv").write_bytes(tsv([(7, 1, 2, "a", "b")]))
    assert len(tf.datasets.load("glue/mrpc", split="train", data_dir=tmp_path)) == 5
    with pytest.raises(tf.errors.DataLossError, match=r"dev.tsv' has the label b'7'"):
        tf.datasets.load("glue/mrpc", split="validation", data_dir=tmp_path)
    assert server.requests == []


GOOD = {"top/a": b"fine"}
DAMAGED = tf.errors.DataLossError
TOO_LARGE = tf.errors.ResourceExhaustedError
BAD_ARCHIVES = {
    "tar, up": (tgz(GOOD | {"top/../../../x": b"x"}), DAMAGED, "not safe"),
    "zip, up": (zipped(GOOD | {"../../x": b"x"}), DAMAGED, "not safe"),
    "backslash": (zipped(GOOD | {"..\\x": b"x"}), DAMAGED, "not safe"),
    "deep": (tgz({"a/" * 2000 + "x": b"x"}), DAMAGED, "not safe"),
    "symlink": (tgz({"top": {"type": tarfile.SYMTYPE, "linkname": ".."}}), DAMAGED, "a link"),
    "hard link": (
        tgz(GOOD | {"b": {"type": tarfile.LNKTYPE, "linkname": "top/a"}}),
        DAMAGED,
        "a link",
    ),
    "device": (tgz({"top/b": {"type": tarfile.CHRTYPE}}), DAMAGED, "a device"),
    "pipe": (tgz({"top/b": {"type": tarfile.FIFOTYPE}}), DAMAGED, "a device"),
    "zip link": (zipped({"top": b".."}, stat.S_IFLNK), DAMAGED, "a link"),
    "bzip2": (zipped(GOOD, method=zipfile.ZIP_BZIP2), DAMAGED, "neither stored"),
    "file as folder": (tgz(GOOD | {"top/a/b": b"x"}), DAMAGED, "cannot unpack"),
    "tar bomb": (tgz({"top/a": bytes(200_000)}), TOO_LARGE, "100000 bytes"),
    "zip bomb": (zipped({f"top/{i}": bytes(60_000) for i in range(2)}), TOO_LARGE, "100000 bytes"),
    "header bomb": (tgz({"top/" + "a" * 200_000: b""}), TOO_LARGE, "100000 bytes"),
    "many names": (zipped({f"top/{i}": b"" for i in range(30)}), TOO_LARGE, "50 names"),
    "tar cut": (tgz(GOOD)[:-6], DAMAGED, "cannot unpack"),
    "zip cut": (zipped(GOOD)[:-30], DAMAGED, "cannot unpack"),
    "html": (b"<html>", DAMAGED, "cannot unpack"),
    "other top": (tgz({"other/a": b""}), DAMAGED, "no folder 'top'"),
}


@pytest.mark.parametrize("case", BAD_ARCHIVES)
def test_a_bad_archive_leaves_nothing(tmp_path, monkeypatch, case):
    data, error, message = BAD_ARCHIVES[case]
    monkeypatch.setattr(_archive, "_MAX_BYTES", 100_000)
    monkeypatch.setattr(_archive, "_MAX_NAMES", 50)
    (tmp_path / "archive").write_bytes(data)
    with pytest.raises(error, match=message):
        _archive.unpack(tmp_path / "archive", tmp_path / "out/top")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["archive", "out"]


@pytest.mark.parametrize("pack", [tgz, zipped])
def test_an_absolute_name_is_refused(tmp_path, pack):
    (tmp_path / "archive").write_bytes(pack({str(tmp_path / "x"): b"x"}))
    with pytest.raises(tf.errors.DataLossError, match="not safe"):
        _archive.unpack(tmp_path / "archive", tmp_path / "top")
    assert os.listdir(tmp_path) == ["archive"]


def test_the_quicker_of_two_unpackings_stays(tmp_path):
    for content in (b"first", b"second"):
        (tmp_path / "archive").write_bytes(tgz({"top/a": content}))
        _archive.unpack(tmp_path / "archive", tmp_path / "top")
    assert (tmp_path / "top/a").read_bytes() == b"first"


def test_real_mrpc(shared_data, tmp_path):
    def expected(name):
        with open(shared_data / "mrpc" / name, encoding="utf-8-sig", newline="") as file:
            return list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]

    ids = shared_data / "mrpc/glue/dev_ids.tsv"
    assert hashlib.sha256(ids.read_bytes()).hexdigest() == PUBLISHED_IDS.sha256
    for path in (ids, *(shared_data / "mrpc/msr").iterdir()):
        shutil.copy(path, tmp_path)
    for folder in (shared_data / "mrpc/glue", tmp_path):
        splits = tf.datasets.load("glue/mrpc", data_dir=folder, download=False)
        sizes = {name: len(split) for name, split in splits.items()}
        assert sizes == {"train": 3668, "validation": 408, "test": 1725}
        for name, file in (("train", "train"), ("validation", "dev"), ("test", "test")):
            wanted = [
                (-1 if name == "test" else int(row[0]), *row[3:])
                for row in expected(f"glue/{file}.tsv")
            ]
            assert [row[1:] for row in rows_of(splits[name])] == wanted
    # The pair that comes first in TensorFlow Datasets.
    assert read(splits["train"].take(1))[0]["idx"] == 1680


def test_real_photos(shared_data):
    load = tf.datasets.load
    flowers = load("tf_flowers", split="train", data_dir=shared_data / "flowers", download=False)
    assert np.bincount(read(flowers.map(lambda row: row["label"]))).tolist() == [80] * 5
    assert [row["image"].shape[2] for row in read(flowers.take(3))] == [3] * 3
    zebras = load("cycle_gan/horse2zebra", split="trainB", data_dir=shared_data, download=False)
    assert [(row["image"].shape, row["label"]) for row in read(zebras)] == [
        ((256, 256, 3), 1)
    ] * 100
