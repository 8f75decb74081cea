"""datasets.load: reading IDX files, finding them, and downloading them from a local server."""

import dataclasses
import gzip
import hashlib
import os
import struct
from pathlib import Path

import numpy as np
import pytest

import feedline as tf
from feedline.datasets import _download, _mnist
from publisher import isolate, serving

IMAGES, LABELS = "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"
SIZES = {"train": 7, "t10k": 300}
PUBLISHED = dict(_mnist.SOURCES)
DATA = Path(os.environ.get("FEEDLINE_TEST_DATA") or Path(__file__).parents[2] / "../shared/data")


def ubyte_idx(array):
    header = struct.pack(f">2xBB{array.ndim}I", 8, array.ndim, *array.shape)
    return header + array.astype(np.uint8).tobytes()


def arrays(seed, count=SIZES["t10k"]):
    random = np.random.default_rng(seed)
    return random.integers(256, size=(count, 28, 28)), random.integers(10, size=count)


def files(seed, gzipped=True):
    """By name, the files of both splits."""
    made = {}
    for prefix, count in SIZES.items():
        images, labels = arrays(seed, count)
        made[f"{prefix}-images-idx3-ubyte"] = ubyte_idx(images)
        made[f"{prefix}-labels-idx1-ubyte"] = ubyte_idx(labels)
    return {f"{name}.gz": gzip.compress(data) for name, data in made.items()} if gzipped else made


def write(folder, seed, gzipped=True):
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files(seed, gzipped).items():
        (folder / name).write_bytes(data)
    return folder


def load_all(name="mnist", split="test", **options):
    batch = tf.datasets.load(name, split=split, batch_size=-1, as_supervised=True, **options)
    return tuple(part.numpy() for part in batch)


def assert_loads(seed, **options):
    images, labels = load_all(**options)
    np.testing.assert_array_equal(images[..., 0], arrays(seed)[0])
    np.testing.assert_array_equal(labels, arrays(seed)[1])


SERVED, SYSTEM, GIVEN = range(3)  # The seed of each place's files.


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Every test has it, so that no source points at a real host or a real folder."""
    isolate(tmp_path, monkeypatch)
    with serving(files(SERVED)) as server:
        local = {
            "url": server.url,
            "system_folder": tmp_path / "system",
            "sha256": {
                name.removesuffix(".gz"): hashlib.sha256(data).hexdigest()
                for name, data in server.files.items()
            },
        }
        sources = {name: dataclasses.replace(s, **local) for name, s in PUBLISHED.items()}
        monkeypatch.setattr(_mnist, "SOURCES", sources)
        yield server


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache/feedline/datasets/mnist"


@pytest.mark.parametrize("gzipped", [False, True])
@pytest.mark.parametrize("subfolder", ["", "mnist"])
def test_reads_idx_files(tmp_path, gzipped, subfolder):
    write(tmp_path / "given" / subfolder, GIVEN, gzipped)
    assert_loads(GIVEN, data_dir=str(tmp_path / "given"))


def test_forms_of_the_result(tmp_path):
    write(tmp_path / "system", SYSTEM)
    both, info = tf.datasets.load("mnist", with_info=True)
    assert {name: len(split) for name, split in both.items()} == {"train": 7, "test": 300}
    assert both["train"].element_spec == {
        "image": tf.TensorSpec([28, 28, 1], tf.uint8),
        "label": tf.TensorSpec([], tf.int64),
    }
    assert (info.splits["test"].num_examples, info.features["label"].num_classes) == (300, 10)
    test, train = tf.datasets.load("mnist", split=["test", "train"], batch_size=4)
    assert len(test) == 75
    assert [len(batch["label"]) for batch in train.as_numpy_iterator()] == [4, 3]


def test_split_expressions(tmp_path):
    write(tmp_path / "system", SYSTEM)
    images, labels = load_all(split="test[10%:-33.3%]+train[-2:]")
    for found, test, train in zip(
        (images[..., 0], labels), arrays(SYSTEM), arrays(SYSTEM, SIZES["train"]), strict=True
    ):
        np.testing.assert_array_equal(found, np.concatenate([test[30:200], train[5:]]))
    assert len(tf.datasets.load("mnist:3.*.*", split="all").global_shuffle()) == 307


def test_skipping_the_decoding_gives_png_files(tmp_path):
    write(tmp_path / "system", SYSTEM)
    files, _ = load_all(split="test[:1]", decoders={"image": tf.datasets.decode.SkipDecoding()})
    np.testing.assert_array_equal(tf.io.decode_png(files[0])[..., 0], arrays(SYSTEM)[0][0])


def test_a_builder_downloads_only_when_told(server):
    builder = tf.datasets.builder("mnist")
    assert builder.info.splits["train[:1%]"].num_examples == 600
    with pytest.raises(tf.errors.NotFoundError, match="download_and_prepare"):
        builder.as_dataset("test")
    assert server.requests == []
    builder.download_and_prepare()
    assert len(builder.as_dataset("test")) == builder.info.splits["test"].num_examples == 300


def test_data_dir_then_the_system_then_a_download(tmp_path, server):
    given, system = write(tmp_path / "given", GIVEN), write(tmp_path / "system", SYSTEM)
    assert_loads(GIVEN, data_dir=given)
    # Half a split is passed over, so images are never paired with another copy's labels.
    (given / f"{LABELS}.gz").unlink()
    assert_loads(SYSTEM, data_dir=given)
    assert server.requests == []
    (system / f"{IMAGES}.gz").unlink()
    assert_loads(SERVED, data_dir=given)
    assert sorted(os.listdir(given / "mnist")) == [f"{IMAGES}.gz", f"{LABELS}.gz"]


def test_bad_arguments_are_named(server):
    with pytest.raises(tf.errors.NotFoundError, match=r"'cifar10'.*fashion_mnist"):
        tf.datasets.load("cifar10")
    with pytest.raises(tf.errors.InvalidArgumentError, match="'validation'"):
        tf.datasets.load("mnist", split="validation")
    with pytest.raises(tf.errors.NotFoundError, match="download is False"):
        tf.datasets.load("mnist", download=False)
    assert server.requests == []


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        (IMAGES, lambda data: data[:-1]),
        (IMAGES, lambda data: b""),
        (IMAGES, lambda data: b"<html>" + data),
        (IMAGES, lambda data: ubyte_idx(np.zeros(300))),
        (LABELS, lambda data: ubyte_idx(np.zeros(299))),
        (f"{IMAGES}.gz", lambda data: data[: len(data) // 2]),
    ],
)
def test_a_damaged_file_is_named(tmp_path, name, damage):
    path = write(tmp_path / "system", SYSTEM, name.endswith(".gz")) / name
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(tf.errors.DataLossError, match=name):
        load_all()


def test_downloads_only_what_it_needs_and_only_once(server, cache):
    assert_loads(SERVED)
    assert_loads(SERVED)
    assert_loads(SERVED, download=False)
    assert server.requests == sorted(os.listdir(cache)) == [f"{IMAGES}.gz", f"{LABELS}.gz"]


def test_the_progress_bar_grows_to_the_end(capsys):
    load_all()
    out, err = capsys.readouterr()
    images, labels, rest = (line.split("\r")[1:] for line in err.split("\n"))
    percents = [int(frame[-4:-1]) for frame in images]
    assert len(percents) > 2
    assert percents == sorted(set(percents))
    assert images[-1] == f"{IMAGES}.gz [{'#' * 30}] 100%"
    assert (out, labels[-1], rest) == ("", f"{LABELS}.gz [{'#' * 30}] 100%", [])


def test_a_download_of_unknown_length(server, capsys):
    server.sends_length = False
    assert_loads(SERVED)
    assert "MiB" in capsys.readouterr().err


def test_a_wrong_checksum_leaves_nothing(server, cache):
    server.files = files(SYSTEM)
    with pytest.raises(tf.errors.DataLossError, match=f"{IMAGES}.gz has SHA-256"):
        load_all()
    assert os.listdir(cache) == []


def test_a_cut_off_body_leaves_nothing_and_can_be_retried(server, cache):
    server.cut_at = 100_000
    with pytest.raises(tf.errors.UnavailableError, match=rf"{IMAGES}.gz.*after 100000 of"):
        load_all()
    assert os.listdir(cache) == []
    server.cut_at = None
    assert_loads(SERVED)


def test_a_404_keeps_the_files_that_did_arrive(server, cache):
    labels = server.files.pop(f"{LABELS}.gz")
    with pytest.raises(tf.errors.UnavailableError, match=rf"{LABELS}.gz.*404"):
        load_all()
    assert os.listdir(cache) == [f"{IMAGES}.gz"]
    server.files[f"{LABELS}.gz"] = labels
    assert_loads(SERVED)
    assert server.requests.count(f"{IMAGES}.gz") == 1


def test_an_oversized_download_is_stopped(cache, monkeypatch):
    monkeypatch.setattr(_download, "_MAX_BYTES", 200_000)
    with pytest.raises(tf.errors.DataLossError, match="past 200000 bytes"):
        load_all()
    assert os.listdir(cache) == []


def assert_matches_numpy(name, split, folder):
    stems, count = _mnist.SPLITS[split]
    images, labels = load_all(name, split, data_dir=folder, download=False)
    assert images.shape == (count, 28, 28, 1)
    for stem, header, found in zip(stems, (16, 8), (images, labels), strict=True):
        raw = gzip.decompress((folder / f"{stem}.gz").read_bytes())
        assert np.array_equal(found.ravel(), np.frombuffer(raw, np.uint8, offset=header))
    return labels


@pytest.mark.parametrize("split", ["train", "test"])
def test_real_fashion_mnist(split):
    folder = PUBLISHED["fashion_mnist"].system_folder
    if not folder.is_dir():
        pytest.skip("Debian's dataset-fashion-mnist is not installed")
    labels = assert_matches_numpy("fashion_mnist", split, folder)
    assert np.bincount(labels).tolist() == [len(labels) // 10] * 10


def test_real_mnist():
    folder = DATA / "mnist"
    if not folder.is_dir():
        pytest.skip(f"there is no '{folder}': set FEEDLINE_TEST_DATA")
    assert assert_matches_numpy("mnist", "test", folder)[:5].tolist() == [7, 2, 1, 0, 4]
    for stem in (IMAGES, LABELS):
        found = hashlib.sha256((folder / f"{stem}.gz").read_bytes()).hexdigest()
        assert found == PUBLISHED["mnist"].sha256[stem]
