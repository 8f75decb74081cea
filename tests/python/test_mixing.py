"""What TensorFlow cannot vouch for in the stages that mix: odds, epochs, demand and bad input."""

import collections
import itertools
import json

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset
INT = tf.TensorSpec([], tf.int64)


def values(dataset):
    return [int(x) for x in dataset.as_numpy_iterator()]


def constants(count):
    return [Dataset.from_tensors(np.int64(i)).repeat() for i in range(count)]


def shares(dataset, count):
    drawn = next(dataset.batch(20_000).as_numpy_iterator())
    return np.bincount(drawn, minlength=count) / len(drawn)


def counted(calls, key, length=10**9):
    def numbers():
        for _ in range(length):
            calls[key] += 1
            yield key

    return Dataset.from_generator(numbers, output_signature=INT)


@pytest.mark.parametrize(
    "given",
    [list, np.array, tf.constant, lambda weights: Dataset.from_tensors(weights).repeat()],
    ids=["list", "array", "tensor", "dataset"],
)
def test_weights_are_the_odds(given):
    mixed = Dataset.sample_from_datasets(constants(4), given([1.0, 0.0, 7.0, 2.0]), seed=1)
    found = shares(mixed, 4)
    assert found[1] == 0
    np.testing.assert_allclose(found, [0.1, 0, 0.7, 0.2], atol=0.015)


def test_the_rest_keep_their_proportions_when_an_input_ends():
    for weight in (0.5, 1e12):
        inputs = [*constants(2), Dataset.range(2, 3)]
        mixed = Dataset.sample_from_datasets(inputs, [1, 3, weight], seed=1)
        np.testing.assert_allclose(shares(mixed, 3), [0.25, 0.75, 0], atol=0.015)


def test_many_inputs_give_everything_once():
    inputs = [Dataset.range(3 * i, 3 * i + 3) for i in range(2000)]
    mixed = values(Dataset.sample_from_datasets(inputs, 0.99 ** np.arange(2000)))
    assert sorted(mixed) == list(range(6000))


@pytest.mark.parametrize(
    "make",
    [
        lambda **seeding: Dataset.random(**seeding).take(40),
        lambda **seeding: Dataset.sample_from_datasets(constants(2), **seeding).take(40),
    ],
)
def test_epochs_differ_only_when_asked(make):
    fixed = make(seed=3)
    assert values(fixed) == values(fixed) == values(make(seed=3)) != values(make(seed=4))
    assert values(fixed.repeat(2)) == 2 * values(fixed)
    moving = make(seed=3, rerandomize_each_iteration=True)
    epochs = [values(moving), values(moving)]
    assert epochs[0] != epochs[1]
    assert values(make(seed=3, rerandomize_each_iteration=True)) == epochs[0]

    tf.random.set_seed(1)
    pair = [values(make()), values(make())]
    tf.random.set_seed(1)
    assert values(make()) == pair[0] != pair[1]


def test_random_numbers_fill_32_bits():
    numbers = next(Dataset.random(1).batch(10_000).as_numpy_iterator())
    assert 0 <= numbers.min() < 2**24 < 2**32 - 2**24 < numbers.max() < 2**32


@pytest.mark.parametrize("batch", [1, 16])
def test_generators_give_only_what_is_taken(batch):
    for mix in (
        lambda inputs: Dataset.sample_from_datasets(inputs, [1, 3], seed=1),
        lambda inputs: Dataset.choose_from_datasets(inputs, Dataset.range(2).repeat()),
    ):
        calls = collections.Counter()
        mixed = mix([counted(calls, 0), counted(calls, 1)]).batch(batch)
        with mixed.as_numpy_iterator() as batches:
            taken = np.concatenate(list(itertools.islice(batches, 5)))
        assert calls == collections.Counter(taken.tolist())


def test_a_mix_resumes_from_a_small_state():
    def make():
        inputs = [Dataset.range(i * 1000, i * 1000 + 300 * (i + 1)).shuffle(50) for i in range(3)]
        return Dataset.sample_from_datasets(inputs, [3, 2, 1]).batch(7).as_numpy_iterator()

    for steps in (1, 100, 200):
        first, second = make(), make()
        collections.deque(itertools.islice(first, steps), 0)
        state = json.dumps(first.state_dict())
        second.load_state_dict(json.loads(state))
        assert len(state) < 3000
        assert np.concatenate(list(second)).tolist() == np.concatenate(list(first)).tolist()


def test_a_bad_choice_or_weight_takes_one_position():
    weights = Dataset.from_tensor_slices([[1.0, 0], [-1, 2], [0, 0], [np.nan, 1], [0, 1]])
    choices = Dataset.from_tensor_slices([0, 2, -1, 5, 1])
    for mixed, words in [
        (Dataset.sample_from_datasets(constants(2), weights), ["got -1", "all zero", "got nan"]),
        (Dataset.choose_from_datasets(constants(2), choices), ["got 2", "got -1", r"\[0, 2\)"]),
    ]:
        elements = mixed.as_numpy_iterator()
        assert next(elements) == 0
        for word in words:
            with pytest.raises(tf.errors.InvalidArgumentError, match=f"_from_datasets.*{word}"):
                next(elements)
        assert list(elements) == [1]


def test_choosing_only_an_ended_input_is_a_stall():
    options = tf.data.Options()
    options.stall_timeout = 0.1
    mixed = Dataset.choose_from_datasets([Dataset.range(1)] * 2, constants(1)[0], False)
    with pytest.raises(tf.errors.DeadlineExceededError, match="choose_from_datasets"):
        values(mixed.with_options(options))


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ([1, -1], "not negative"),
        ([1, np.inf], "finite"),
        ([], "empty"),
        ("ab", "list of numbers"),
        ([[1, 2]], "list of numbers"),
        (Dataset.range(3), r"shape \(2,\)"),
    ],
)
def test_bad_weights(weights, words):
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"sample_from_datasets: .*{words}"):
        Dataset.sample_from_datasets(constants(2), weights)


def test_a_mix_that_ends_is_not_called_endless():
    finite, endless = Dataset.range(3), Dataset.counter()
    for mixed in (
        Dataset.sample_from_datasets([finite, endless], stop_on_empty_dataset=True),
        Dataset.choose_from_datasets([endless] * 3, finite),
    ):
        assert mixed.cardinality() == tf.data.UNKNOWN_CARDINALITY


@pytest.mark.parametrize("initial", [[0.7, 0.2, 0.1], None])
def test_resampling_meets_the_target_and_repeats_nothing(initial):
    labels = np.random.default_rng(0).choice(3, 50_000, p=[0.7, 0.2, 0.1])
    rows = Dataset.from_tensor_slices({"label": labels, "id": np.arange(len(labels))})
    kept = rows.rejection_resample(lambda row: row.pop("label"), [0.2, 0.3, 0.5], initial, seed=1)
    classes, found = next(kept.batch(len(labels)).as_numpy_iterator())
    np.testing.assert_allclose(np.bincount(classes) / len(classes), [0.2, 0.3, 0.5], atol=0.02)
    assert len(classes) == pytest.approx(len(labels) / 5, rel=0.05)
    assert (classes == found["label"]).all()
    assert (np.diff(found["id"]) > 0).all()


def test_resampling_refuses_what_cannot_work():
    numbers = Dataset.range(5)
    for arguments, words in [
        ((lambda x: x, [0.5, 0.5], [1, 0]), "wants class 1"),
        ((lambda x: x, [0.5, 0.5], [1]), "has 2 classes"),
        ((lambda x: x, [0, 0]), "wants no class"),
        ((lambda x: x / 2, [1]), "integer scalar"),
        ((lambda x: (x, x), [1]), "integer scalar"),
        ((lambda x: x, [0.5, 0.5]), r"in \[0, 2\), got 2"),
    ]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=f"rejection_resample.*{words}"):
            list(numbers.rejection_resample(*arguments))
