"""A damaged file that Python reads either still opens, or raises one of Feedline's errors."""

import collections
import contextlib
import gzip
import io
import shutil
import zipfile

import numpy as np
import pytest

import feedline as tf
import mutations
import prepared
from commands import png, tar
from feedline import _saved_structure
from feedline.datasets import _archive
from prepared import feature, sequence, tensor

Dataset = tf.data.Dataset


@pytest.fixture
def attempt():
    """A context for one reading. Some must be refused, or the damage reached no check."""
    refusals = collections.Counter()

    @contextlib.contextmanager
    def reading():
        try:
            yield
        except tf.errors.OpError as error:
            refusals[type(error)] += 1

    yield reading
    assert refusals[tf.errors.DataLossError] > 0


def test_prepared_folders(tmp_path, attempt):
    features = {
        "image": feature("Image", shape=(None, None, 3), dtype="uint8"),
        "label": feature("ClassLabel", num_classes=3),
        "sound": feature("Audio", shape=(None,), dtype="int64", sample_rate=8000),
        "pair": feature("Translation", languages=["de", "en"]),
        "objects": sequence({"box": feature("BBoxFeature"), "name": feature("Text")}),
        "clip": feature("Video", shape=(None, 6, 8, 3), dtype="uint8"),
        "x": tensor("int32", 2),
    }
    row = {"image": [png()], "label": [1], "sound": [1], "pair/de": [b"a"], "pair/en": [b"b"]}
    row |= {"objects/box": [0.0] * 4, "objects/name": [b"c"], "clip": [png()], "x": [1, 2]}
    keys = {"tuple": {"items": [{"featureKey": "image"}, {"featureKey": "label"}]}}
    info = {"supervisedKeys": keys, "fileFormat": "tfrecord", "location": {"urls": ["a"]}}
    folders = [
        prepared.prepare(tmp_path / each / "toy/1.0.0", features, {"a": [[row]] * 2}, each, **info)
        for each in prepared.DIALECTS
    ]

    def read(folder, as_supervised):
        root = folder.parents[1]
        rows = tf.datasets.load("toy", split="a", data_dir=root, as_supervised=as_supervised)
        return sum(1 for _ in rows)  # `list` would reserve room for any length that is claimed.

    assert [read(folder, True) for folder in folders] == [2, 2, 2]
    for random in mutations.generators(400):
        path = random.choice(folders) / random.choice(["dataset_info.json", "features.json"])
        whole = path.read_bytes()
        mutations.replace(path, mutations.of_json(random, whole))
        with attempt():
            read(path.parent, random.random() < 0.3)
        mutations.replace(path, whole)


@pytest.mark.parametrize(
    ("features", "info", "cause"),
    [
        ({"x": feature("Image", shape=(), dtype="uint8")}, {}, "features.json.* no channels"),
        ({"x": feature("Video", shape=(2,), dtype="uint8")}, {}, "features.json.* no channels"),
        ({"x": tensor("int32")}, {"name": "\ud800"}, "dataset_info.json.* surrogates"),
        (tensor("int32"), {"supervisedKeys": {"input": "x", "output": "y"}}, "as_supervised"),
    ],
)
def test_a_rare_flaw_of_a_prepared_folder_is_named(tmp_path, features, info, cause):
    prepared.prepare(tmp_path / "toy/1.0.0", features, {"a": [[{"x": [1]}]]}, **info)
    with pytest.raises(tf.errors.OpError, match=cause):
        tf.datasets.load("toy", data_dir=tmp_path, as_supervised="supervisedKeys" in info)


def test_saved_structures(attempt):
    rows = Dataset.range(4)
    pair = collections.namedtuple("Pair", "window ragged")
    ragged = rows.map(tf.range).ragged_batch(2)
    sparse = Dataset.from_tensors(tf.SparseTensor([[0]], [1], [2]))
    dataset = Dataset.zip({"a": pair(rows.window(2), ragged), "b": (sparse, rows)})
    text, spec = _saved_structure.encode(dataset._model).encode(), dataset._plan.spec
    assert _saved_structure.encode(_saved_structure.decode(text, spec)).encode() == text
    for random in mutations.generators(400):
        with attempt():
            _saved_structure.decode(mutations.of_json(random, text), spec)


def test_checkpoints(tmp_path, attempt):
    batches = Dataset.from_tensor_slices(np.arange(40)).shuffle(8, seed=1).batch(2)
    tf.loop.run(lambda _: None, batches, 3, 3, tmp_path)
    (path,) = tmp_path.glob("*/iterator-0.json")
    whole = path.read_bytes()
    for random in mutations.generators(400):
        mutations.replace(path, mutations.of_json(random, whole))
        with attempt():
            tf.loop.run(lambda _: None, batches, 3, 3, tmp_path)


def test_archives(tmp_path, attempt):
    members = {"top/a": b"one" * 20, "top/b/c": b"two"}
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    tarred = tar(tmp_path / "a.tar", members).read_bytes()[:3072]
    forms = [
        lambda random: mutations.of_bytes(random, zipped.getvalue()),
        lambda random: mutations.of_bytes(random, gzip.compress(tarred, mtime=0)),
        lambda random: gzip.compress(mutations.of_bytes(random, tarred)),
    ]
    for random in mutations.generators(400):
        mutations.replace(tmp_path / "archive", random.choice(forms)(random))
        with attempt():
            _archive.unpack(tmp_path / "archive", tmp_path / "out/top")
            shutil.rmtree(tmp_path / "out/top")
        assert list((tmp_path / "out").iterdir()) == []
