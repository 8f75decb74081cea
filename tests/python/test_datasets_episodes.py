"""The Dataset feature: episodes whose steps are a nested dataset."""

import io
import time

import numpy as np
import pytest
from PIL import Image

import feedline as tf
from prepared import DIALECTS, feature, prepare, read, tensor

tfds = tf.datasets
LENGTHS = [3, 0, 1, 40]
STEP = {
    "action": tensor("float32", 2),
    "index": tensor("int32"),
    "seen": {
        "image": feature("Image", shape=(32, 32, 3), dtype="uint8"),
        "depths": tensor("uint8", None, encoding="bytes"),
    },
}
FEATURES = {"name": feature("Text"), "steps": feature("Dataset", feature=STEP, length=None)}


def picture(index):
    return np.random.default_rng(index).integers(256, size=(32, 32, 3), dtype=np.uint8)


def png(pixels):
    out = io.BytesIO()
    Image.fromarray(pixels).save(out, "PNG")
    return out.getvalue()


def episode(length):
    return {
        "name": [b"%d steps" % length],
        "steps/action": [i / 2 for i in range(2 * length)],
        "steps/index": list(range(length)),
        "steps/seen/image": [png(picture(i)) for i in range(length)],
        "steps/seen/depths": [bytes(range(i % 3)) for i in range(length)],
    }


def load(tmp_path, examples=None, dialect="proto", **how):
    examples = examples or list(map(episode, LENGTHS))
    prepare(tmp_path / "toy/1.0.0", FEATURES, {"train": [examples]}, dialect)
    return tfds.load("toy", split="train", data_dir=tmp_path, **how)


def steps_of(episodes):
    return episodes.flat_map(lambda each: each["steps"])


def decodes(iterator):
    ops = [op for stage in iterator.stats()["stages"] for op in stage["ops"]]
    return sum(op["elements"] for op in ops if "decode_image" in op["name"])


@pytest.mark.parametrize("dialect", DIALECTS)
def test_steps(tmp_path, dialect):
    episodes = load(tmp_path, dialect=dialect)
    step = episodes.element_spec["steps"].element_spec
    assert step["seen"]["image"] == tf.TensorSpec([32, 32, 3], tf.uint8)
    steps = read(steps_of(episodes))
    assert [each["index"] for each in steps] == [i for n in LENGTHS for i in range(n)]
    for each in steps:
        index = each["index"]
        assert each["action"].tolist() == [index, index + 0.5]
        assert each["seen"]["depths"].tolist() == list(range(index % 3))
        np.testing.assert_array_equal(each["seen"]["image"], picture(index))


def test_episodes_in_python(tmp_path):
    episodes = load(tmp_path)
    assert [len(each["steps"]) for each in episodes] == LENGTHS
    found = [[step["index"] for step in each["steps"]] for each in tfds.as_numpy(episodes)]
    assert found == [list(range(length)) for length in LENGTHS]
    assert type(found[0][0]) is np.int32


def test_steps_are_transformed_within_their_episode(tmp_path):
    def indexes(each):
        return each["steps"].map(lambda step: step["index"])

    episodes = load(tmp_path).filter(lambda each: each["steps"].cardinality() < 10)
    batched = episodes.map(lambda each: {"steps": indexes(each).batch(2)})
    assert [each.tolist() for each in read(steps_of(batched))] == [[0, 1], [2], [0]]
    windows = episodes.flat_map(lambda each: indexes(each).window(2, 1, drop_remainder=True))
    assert np.array(read(windows.flat_map(lambda w: w.batch(2)))).tolist() == [[0, 1], [1, 2]]
    assert read(episodes.map(lambda each: indexes(each).reduce(0, tf.add))) == [3, 0, 0]
    twice = episodes.concatenate(load(tmp_path / "again").take(1))
    assert [step["index"] for step in read(steps_of(twice))] == [0, 1, 2, 0, 0, 1, 2]


def test_only_the_images_that_are_read_are_decoded(tmp_path):
    steps = steps_of(load(tmp_path))
    for dataset, count in ((steps.shard(11, 0), 4), (steps.map(lambda step: step["index"]), 0)):
        iterator = iter(dataset)
        assert list(iterator)
        assert decodes(iterator) == count


def test_a_bad_image_fails_its_step_and_a_short_column_its_episode(tmp_path):
    broken, short = episode(3), episode(2)
    broken["steps/seen/image"][1] = b"no image"
    short["steps/index"].pop()
    steps = steps_of(load(tmp_path, [broken, short, episode(1)]))
    assert [step["index"] for step in read(steps.ignore_errors())] == [0, 2, 0]
    with pytest.raises(tf.errors.OpError, match=r"row 1 of .*toy-train"):
        read(steps)
    with pytest.raises(tf.errors.InvalidArgumentError, match="has 2 rows"):
        read(steps.skip(3))


def test_skipping_the_decoding(tmp_path):
    skip = tfds.decode.SkipDecoding()
    steps = steps_of(load(tmp_path, decoders={"steps": {"seen": {"image": skip}}}))
    assert read(steps)[0]["seen"]["image"] == png(picture(0))
    whole = read(load(tmp_path, decoders={"steps": skip}))[0]["steps"]
    assert whole["seen"]["image"].tolist() == episode(3)["steps/seen/image"]
    with pytest.raises(tf.errors.InvalidArgumentError, match="episodes cannot be batched"):
        load(tmp_path, batch_size=2)


def test_resuming_within_an_episode(tmp_path):
    episodes = load(tmp_path).repeat()
    dataset = episodes.interleave(lambda each: each["steps"], 3).shuffle(50, seed=1)
    original = dataset.as_numpy_iterator()
    next(original)
    time.sleep(0.11)  # Then the state has a snapshot of the cursors.
    for _ in range(500):
        next(original)
    state = original.state_dict()
    assert len(str(state)) < 20_000  # An episode has 120,000 bytes.
    resumed = dataset.as_numpy_iterator()
    resumed.load_state_dict(state)
    for _ in range(100):
        np.testing.assert_array_equal(
            next(resumed)["seen"]["image"], next(original)["seen"]["image"]
        )


def test_real_episodes(shared_data):
    episodes = tfds.load("bridge_dataset", split="val", data_dir=shared_data / "tfds")
    files = sorted((shared_data / "tfds/bridge_dataset/1.0.0").glob("*-val.tfrecord-*"))
    records = tf.data.TFRecordDataset(files).as_numpy_iterator()
    stored = [tf.train.Example.FromString(record).features.feature for record in records]
    images = [
        jpeg for each in stored for jpeg in each["steps/observation/image_1"].bytes_list.value
    ]
    actions = [number for each in stored for number in each["steps/action"].float_list.value]
    steps = read(steps_of(episodes))
    assert np.concatenate([step["action"] for step in steps]).tolist() == actions
    for step, jpeg in zip(steps, images, strict=True):
        np.testing.assert_array_equal(step["observation"]["image_1"], tf.io.decode_image(jpeg, 3))
