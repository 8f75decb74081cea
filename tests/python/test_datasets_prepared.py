"""Folders that TensorFlow Datasets prepared: finding them, their splits, and their order."""

import gzip
import json

import numpy as np
import pytest

import feedline as tf
from feedline.datasets._raw import prepared_order
from prepared import prepare, read, tensor
from publisher import isolate

tfds = tf.datasets
FEATURES = {"id": tensor("int64")}


def shards(first, *lengths):
    ids = iter(range(first, first + sum(lengths)))
    return [[{"id": [next(ids)]} for _ in range(length)] for length in lengths]


def ids_of(dataset):
    found = [int(example["id"]) for example in read(dataset)]
    assert len(dataset) == len(found)
    return found


def spans(*bounds):
    return [i for start, stop in bounds for i in range(start, stop)]


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    isolate(tmp_path, monkeypatch)


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    splits = {"train": shards(0, 20, 0, 20, 10), "dev-a": shards(100, 5)}
    return tfds.builder_from_directory(prepare(tmp_path_factory.mktemp("toy"), FEATURES, splits))


@pytest.mark.parametrize(
    ("split", "wanted"),
    [
        (tfds.Split.TRAIN, [(0, 50)]),
        (tfds.Split.ALL, [(0, 50), (100, 105)]),
        ("train[1_8:-7]", [(18, 43)]),
        ("dev-a[-2:] + train[:1]", [(103, 105), (0, 1)]),
        ("train[1%:3%]", [(0, 2)]),  # 0.5 and 1.5 both round to an even number.
        ("train[-5%:]", [(48, 50)]),
        ("train[12.5:50%]", [(6, 25)]),
        ("train[2shard:3%]", [(20, 40)]),  # The first unit holds for both bounds.
        ("train[2shard]", [(20, 40)]),
        ("train[-1shard]", [(40, 50)]),
        ("train[1shard:-1shard]", [(20, 40)]),
        ("train[5:2]+dev-a", [(100, 105)]),
        (tfds.even_splits("train[3:]+dev-a", 3)[1], [(19, 35), (102, 104)]),
        (
            tfds.even_splits("train", 3, drop_remainder=True)[2] + "dev-a[:1]",
            [(32, 48), (100, 101)],
        ),
    ],
)
def test_split_expressions(toy, split, wanted):
    in_order = tfds.ReadConfig(interleave_cycle_length=1)
    assert ids_of(toy.as_dataset(split, read_config=in_order)) == spans(*wanted)
    assert toy.info.splits[split].num_examples == len(spans(*wanted))


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ("test", r"'test' is not one of \['train', 'dev-a'\]"),
        ("train[:51]", "has 50 examples"),
        ("train[:101%]", "more than the whole"),
        ("train[1.5:]", r"cannot take 'train\[1.5:\]'"),
        ("train[3]", "cannot understand"),
        ("train[:]", "cannot understand"),
        ("train+", "cannot understand"),
        ("train[:0]", "has no examples"),
        ("all[:1]", "slice each split by its name"),
        (3, "must be a string"),
    ],
)
def test_a_bad_split_is_named(toy, split, message):
    with pytest.raises(tf.errors.OpError, match=message):
        toy.as_dataset(split)


def test_an_unknown_field_of_read_config_is_named():
    with pytest.raises(tf.errors.UnimplementedError, match="add_tfds_id"):
        tfds.ReadConfig(add_tfds_id=True)


def test_nests_of_splits(toy):
    assert {name: len(split) for name, split in toy.as_dataset().items()} == {
        "train": 50,
        "dev-a": 5,
    }
    found = tfds.as_numpy(toy.as_dataset({"a": ["train[:2]", "dev-a"], "b": ("all",)}))
    assert tf.nest.map_structure(len, found) == {"a": [2, 5], "b": (55,)}
    assert list(found["a"][0]) == list(found["a"][0]) == [{"id": 0}, {"id": 1}]
    assert (toy.info.splits.total_num_examples, toy.info.splits["train"].num_shards) == (55, 4)


def test_shards_take_turns_of_16_examples(toy):
    wanted = spans((0, 16), (20, 36), (40, 50), (16, 20), (36, 40))
    assert ids_of(toy.as_dataset("train")) == wanted
    assert ids_of(toy.as_dataset("train").skip(30)) == wanted[30:]


def test_shuffling(toy):
    def epochs():
        config = tfds.ReadConfig(shuffle_seed=3)
        dataset = toy.as_dataset("all", shuffle_files=True, read_config=config)
        return [tuple(ids_of(dataset)) for _ in range(5)]

    first = epochs()
    assert first == epochs()
    assert len(set(first)) > 1
    mixed = ids_of(toy.as_dataset("train[5:45]+dev-a").global_shuffle(seed=0))
    assert mixed != sorted(mixed) == spans((5, 45), (100, 105))
    assert [sorted(epoch) for epoch in first] == [spans((0, 50), (100, 105))] * 5


def test_a_dataset_whose_order_matters(tmp_path):
    prepare(tmp_path, FEATURES, {"train": shards(0, 20, 20)}, disableShuffling=True)
    builder = tfds.builder_from_directory(tmp_path)
    assert ids_of(builder.as_dataset("train")) == spans((0, 40))
    with pytest.raises(tf.errors.InvalidArgumentError, match="order of toy matters"):
        builder.as_dataset("train", shuffle_files=True)


def test_names_configs_and_versions(tmp_path, monkeypatch):
    root = tmp_path / "home/tensorflow_datasets"
    folders = [
        "toy/a/1.9.0",
        "toy/a/1.10.0",
        "toy/a/2.0.0.incomplete7",
        "toy/b/3.0.0",
        "flat/1.0.0",
    ]
    for number, folder in enumerate(folders):
        prepare(root / folder, FEATURES, {"train": shards(number, 1)})

    def found(name, **options):
        return folders[ids_of(tfds.load(name, split="train", **options))[0]]

    assert (found("flat"), found("toy/a")) == ("flat/1.0.0", "toy/a/1.10.0")
    assert found("toy/a:1.9.*") == "toy/a/1.9.0"
    assert found("toy", builder_kwargs={"config": "a", "version": "1.9.0"}) == "toy/a/1.9.0"
    for name in ("toy", "toy/a:2.0.0", "toy/c"):
        with pytest.raises(tf.errors.NotFoundError, match=rf"'{name}' is not.*'toy/b:3.0.0'\]"):
            found(name)
    (root / "toy/.config").mkdir()
    (root / "toy/.config/metadata.json").write_text('{"default_config_name": "b"}')
    assert found("toy") == "toy/b/3.0.0"
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))
    with pytest.raises(tf.errors.NotFoundError):
        found("flat")
    assert found("flat", data_dir="~/tensorflow_datasets") == "flat/1.0.0"
    with pytest.raises(tf.errors.InvalidArgumentError, match="builder_from_directory"):
        found(str(root / "flat"))
    with pytest.raises(tf.errors.UnimplementedError, match="size=3"):
        tfds.builder("flat", size=3)


def test_a_template_for_the_names_of_shards(tmp_path):
    template = "{SPLIT}/{SHARD_INDEX}.{NUM_SHARDS}"
    described = [{"name": "train", "shardLengths": ["2"], "filepathTemplate": template}]
    prepare(tmp_path, FEATURES, {"train": shards(0, 2)})
    info = json.loads((tmp_path / "dataset_info.json").read_text()) | {"splits": described}
    (tmp_path / "dataset_info.json").write_text(json.dumps(info))
    (tmp_path / "train").mkdir()
    (tmp_path / "toy-train.tfrecord-00000-of-00001").rename(tmp_path / "train/00000.00001")
    assert ids_of(tfds.builder_from_directory(tmp_path).as_dataset("train")) == [0, 1]


def test_array_record_is_refused_by_name(tmp_path):
    prepare(tmp_path, FEATURES, {"train": shards(0, 1)}, fileFormat="array_record")
    with pytest.raises(tf.errors.UnimplementedError, match="ArrayRecord"):
        tfds.builder_from_directory(tmp_path).as_dataset()


def test_a_shard_with_too_few_records_is_an_error(tmp_path):
    prepare(tmp_path, FEATURES, {"train": shards(0, 3)})
    (tmp_path / "toy-train.tfrecord-00000-of-00001").write_bytes(b"")
    with pytest.raises(tf.errors.DataLossError, match="00000-of-00001' holds 0 records"):
        read(tfds.builder_from_directory(tmp_path).as_dataset("train"))


@pytest.mark.parametrize("name", ["features.json", "dataset_info.json"])
@pytest.mark.parametrize(
    "content",
    [b"", b"[]", b"{}", b"\xff", b"[" * 100_000, b'{"name": "a", "splits": [{"name": 3}]}'],
    ids=lambda content: repr(content[:10]),
)
def test_a_damaged_description_is_named(tmp_path, name, content):
    prepare(tmp_path, FEATURES, {"train": shards(0, 1)})
    (tmp_path / name).write_bytes(content)
    with pytest.raises(tf.errors.DataLossError, match=f"{name}' is damaged"):
        tfds.builder_from_directory(tmp_path)
    (tmp_path / name).unlink()
    with pytest.raises(tf.errors.NotFoundError, match=name):
        tfds.builder_from_directory(tmp_path)


def test_real_mnist_equals_its_idx_files_in_the_order_of_the_hashes(shared_data):
    (images, labels), info = tfds.load(
        "mnist",
        split="test",
        data_dir=shared_data / "tfds",
        download=False,
        batch_size=-1,
        as_supervised=True,
        with_info=True,
    )
    assert (info.full_name, info.splits["train"].num_examples) == ("mnist/3.0.1", 60_000)
    order = prepared_order("test", [b"%d" % index for index in range(10_000)])
    for found, name, header in ((images, "images-idx3", 16), (labels, "labels-idx1", 8)):
        raw = gzip.decompress((shared_data / f"mnist/t10k-{name}-ubyte.gz").read_bytes())
        wanted = np.frombuffer(raw, np.uint8, offset=header).reshape(found.shape)
        np.testing.assert_array_equal(found, wanted[order])


def test_real_c4(shared_data):
    texts = [
        row["text"] for row in read(tfds.load("c4/en", data_dir=shared_data / "tfds")["train"])
    ]
    files = sorted((shared_data / "tfds/c4/en/3.1.0").glob("*-train.tfrecord-*"))
    records = tf.data.TFRecordDataset(files).as_numpy_iterator()
    stored = [tf.train.Example.FromString(record).features.feature["text"] for record in records]
    turns = sorted(range(1000), key=lambda index: (index % 125 // 16, index))
    assert texts == [stored[index].bytes_list.value[0] for index in turns]
