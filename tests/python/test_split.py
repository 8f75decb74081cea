"""`split`, and the warning for `take` and `skip` in its place."""

import random
import warnings

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset
INT = tf.TensorSpec([], tf.int64)


def values(dataset):
    return [int(x) for x in dataset.as_numpy_iterator()]


def stream(count):
    return Dataset.range(count).filter(lambda x: x >= 0)


def jitter(x):
    return tf.cast(x, tf.float32) + tf.random.uniform([], 0, 0.5)


def shuffling_generator():
    return Dataset.from_generator(lambda: random.sample(range(200), 200), output_signature=INT)


def check_lasting(make, everything=range(200)):
    """Each build has other seeds, as another process would."""
    runs = []
    for seed in (None, 1, 2):
        tf.random.set_seed(seed)
        parts = make().split([0.5, 0.3, 0.2])
        runs += [[sorted(set(values(part))) for part in parts] for _ in range(2)]
    assert all(run == runs[0] for run in runs)
    assert sorted(x for part in runs[0] for x in part) == list(everything)
    assert all(runs[0])


@pytest.fixture
def shards(tmp_path):
    for shard in range(4):
        (tmp_path / f"{shard}.txt").write_text("".join(f"{50 * shard + i}\n" for i in range(50)))
    return str(tmp_path / "*.txt")


@pytest.mark.parametrize("length", [0, 1, 2, 10, 63, 64, 65, 128, 1001])
@pytest.mark.parametrize(
    "fractions", [[1], [0.8, 0.2], [0, 0.5, 0.5, 0], [0.001, 0.999], [0.1] * 10]
)
def test_sizes_are_exact_and_the_order_is_kept(length, fractions):
    sizes = np.diff(np.floor(np.cumsum([0, *fractions]) / sum(fractions) * length + 0.5))
    parts = Dataset.range(length).split(fractions, seed=length)
    members = [values(part) for part in parts]
    assert [len(part) for part in parts] == list(map(len, members)) == sizes.tolist()
    assert sorted(x for part in members for x in part) == list(range(length))
    assert [sorted(values(part.global_shuffle())) for part in parts] == members
    known = stream(length).apply(tf.data.experimental.assert_cardinality(length))
    assert [values(part) for part in known.split(fractions, seed=length)] == members


def test_a_part_is_a_fair_sample():
    part = next(Dataset.range(200_000).split([0.7, 0.3])[1].batch(10**6).as_numpy_iterator())
    for period in (2, 10, 64, 100):
        np.testing.assert_allclose(np.bincount(part % period) * period / 200_000, 0.3, atol=0.05)
    assert len({tuple(values(Dataset.range(50).split([0.5, 0.5], s)[0])) for s in range(9)}) == 9


def test_every_position_is_as_likely_to_be_held_out():
    held_out = [
        x for seed in range(1000) for x in values(stream(8).split([0.5, 0.25, 0.25], seed)[0])
    ]
    np.testing.assert_allclose(np.bincount(held_out) / 1000, 0.5, atol=0.06)


def test_a_huge_dataset_needs_no_memory():
    train, test = Dataset.range(10**15).split([0.75, 0.25])
    assert (len(train), len(test)) == (75 * 10**13, 25 * 10**13)
    assert tf.data.experimental.at(test, len(test) - 1) >= 10**15 - 64


def test_a_stream_that_grows_keeps_its_parts():
    short, long = (values(stream(count).split([0.9, 0.1])[1]) for count in (1000, 5000))
    assert long[: len(short)] == short
    assert abs(len(long) - 500) < 8


@pytest.mark.parametrize(
    "make",
    [
        lambda: stream(200),
        lambda: Dataset.range(200).shuffle(200),
        lambda: Dataset.range(200).shuffle(200, reshuffle_each_iteration=False),
        lambda: Dataset.range(200).shuffle(200, 1, reshuffle_each_iteration=False),
        lambda: Dataset.range(200).global_shuffle().map(jitter).prefetch(2),
        lambda: stream(200).shuffle(20).cache().shuffle(9),
        lambda: Dataset.range(200).repeat(3),
        lambda: Dataset.range(200).shuffle(9).concatenate(stream(0)),
        lambda: Dataset.range(20).shuffle(9).flat_map(lambda x: Dataset.range(10 * x, 10 * x + 10)),
        lambda: Dataset.sample_from_datasets([Dataset.range(50), Dataset.range(50, 200)]),
        shuffling_generator,
        lambda: shuffling_generator().map(jitter),
    ],
)
def test_parts_last(make):
    check_lasting(make)


@pytest.mark.parametrize("shuffle", [False, True])
def test_parts_of_files_last(shards, shuffle):
    check_lasting(lambda: tf.data.TextLineDataset(Dataset.list_files(shards, shuffle)))
    check_lasting(lambda: Dataset.list_files(shards, shuffle).interleave(tf.data.TextLineDataset))


def test_indexing_a_part_does_not_change_it(shards):
    for part in tf.data.TextLineDataset(Dataset.list_files(shards, False)).split([0.7, 0.3]):
        assert values(part.indexed()) == values(part) == sorted(values(part.global_shuffle()))


def test_shuffles_and_augmentation_above_it_go_on():
    train, _ = Dataset.range(100).shuffle(100).map(jitter).split([0.8, 0.2])
    first, second = (list(train.as_numpy_iterator()) for _ in range(2))
    assert len(train) == 80
    assert list(map(int, first)) != list(map(int, second))
    assert sorted(first) != sorted(second)


def test_a_random_filter_cannot_move_an_element():
    sifted = Dataset.range(200).map(jitter).filter(lambda x: x % 1 < 0.25)
    train, test = ({x for _ in range(5) for x in values(part)} for part in sifted.split([0.5, 0.5]))
    assert not train & test


@pytest.mark.parametrize("make", [lambda: Dataset.range(200).shuffle(9), shuffling_generator])
def test_a_part_can_be_split_again(make):
    rest = make().split([0.5, 0.5])[0]
    first, second = (values(part) for part in rest.split([0.5, 0.5]))
    assert sorted(first + second) == sorted(values(rest))
    assert min(len(first), len(second)) > 30


def test_a_seeded_sample_can_be_split():
    sample = Dataset.range(200).shuffle(200, 1, reshuffle_each_iteration=False).take(50)
    first, second = sample.split([0.8, 0.2])
    assert sorted(values(first) + values(second)) == sorted(values(sample))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Dataset.range(9).shuffle(9).batch(2), "batch gives depends on the shuffle"),
        (lambda: Dataset.range(9).shuffle(9).take(5).map(jitter), "take gives .* shuffle"),
        (lambda: Dataset.range(9).repeat().enumerate(), "zip gives .* repeat"),
        (lambda: Dataset.range(9).map(jitter).flat_map(Dataset.from_tensors), r"map\(jitter\)"),
        (lambda: Dataset.sample_from_datasets([stream(9).map(jitter)] * 2), r"map\(jitter\)"),
        (lambda: Dataset.random().take(9), "random gives other elements"),
    ],
)
def test_what_could_leak_is_refused(make, words):
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"split: .*{words}"):
        make().split([0.5, 0.5])


@pytest.mark.parametrize("fractions", [[], [0.8], [80, 20], [1.5, -0.5], [np.nan], 0.8, ["a"]])
def test_bad_fractions(fractions):
    with pytest.raises(tf.errors.InvalidArgumentError, match="split: fractions"):
        Dataset.range(9).split(fractions)


def leak_warnings(use):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        use(Dataset.range(100).shuffle(100))
    return caught


def both(dataset):
    return dataset.take(8), dataset.skip(8)


@pytest.mark.parametrize(
    "use",
    [
        both,
        lambda ds: (ds.skip(20), ds.take(20)),
        lambda ds: (values(ds.take(80)), values(ds.skip(80))),
        lambda ds: (ds.take(70), ds.skip(70).take(15), ds.skip(85), both(ds)),
        lambda ds: both(ds.map(jitter).batch(10).prefetch(1)),
        lambda ds: (ds.map(jitter).batch(10).take(8), ds.batch(20).skip(4)),
        lambda ds: (ds.take(70), ds.skip(80)),
        lambda ds: both(ds.take(50)),
        lambda ds: both(Dataset.zip(stream(100), ds)),
        lambda ds: both(ds.cache().shuffle(9)),
        lambda ds: both(Dataset.range(100).global_shuffle()),
    ],
)
def test_take_and_skip_of_a_reshuffling_dataset_warn_once(use):
    [warning] = leak_warnings(use)
    assert warning.category is tf.errors.LeakWarning
    assert "use split" in str(warning.message)
    assert warning.filename == __file__


@pytest.mark.parametrize(
    "use",
    [
        lambda ds: (ds.take(8), ds.take(8)),
        lambda ds: (ds.skip(8), ds.skip(8)),
        lambda ds: (ds.skip(8).take(8), ds.skip(8).take(8)),
        lambda ds: ds.take(8).skip(8),
        lambda ds: (values(ds.take(3)), ds.skip(8), ds.take(1)),
        lambda ds: (ds.take(-1), ds.skip(0), ds.take(0), ds.skip(-1)),
        lambda ds: both(ds.cache()),
        lambda ds: both(Dataset.range(100).shuffle(100, reshuffle_each_iteration=False)),
        lambda ds: both(Dataset.range(100).map(jitter)),
        lambda ds: (ds.take(8), Dataset.range(100).shuffle(100).skip(8)),
    ],
)
def test_other_uses_of_take_and_skip_do_not(use):
    assert leak_warnings(use) == []
