"""Parsing, messages and sparse tensors, where TensorFlow is no guide."""

import copy
import pickle

import numpy as np
import pytest

import feedline as tf

INTEGER = tf.io.FixedLenFeature([], tf.int64)


def record(**values):
    features = {key: {"int64_list": {"value": value}} for key, value in values.items()}
    return tf.train.Example(features={"feature": features}).SerializeToString()


def parsed(records, **features):
    source = tf.data.Dataset.from_tensor_slices(records)
    return source.map(lambda each: tf.io.parse_single_example(each, features))


def sparse_rows():
    records = [record(a=range(1, count + 1)) for count in (2, 0, 3, 1)]
    return parsed(records, a=tf.io.VarLenFeature(tf.int64)).map(lambda row: row["a"])


def as_lists(dataset):
    return [element.tolist() for element in dataset.as_numpy_iterator()]


def test_a_feature_that_nothing_uses_is_not_parsed():
    features = {
        "a": tf.io.FixedLenFeature([], tf.int64, 1),
        "bad": tf.io.VarLenFeature(tf.string),
        "c": tf.io.FixedLenFeature([], tf.int64, 3),
        "d": INTEGER,
    }
    dataset = parsed([record(bad=[1], d=[40])], **features).map(lambda row: row["c"] + row["d"])
    assert as_lists(dataset) == [43]
    assert as_lists(dataset.ignore_errors()) == []
    options = tf.data.Options()
    options.optimize = False
    with pytest.raises(tf.errors.InvalidArgumentError, match="'bad': it holds int64"):
        list(dataset.with_options(options))


def test_errors_name_the_feature_and_the_place():
    records = [record(label=[1]), record(label=[1, 2]), record(other=[1], more=[])]
    iterator = parsed(records, label=INTEGER).as_numpy_iterator()
    assert next(iterator) == {"label": 1}
    with pytest.raises(
        ValueError, match=r"'label': it has 2 values, but shape \(\) needs 1"
    ) as caught:
        next(iterator)
    assert "element 1" in str(caught.value)
    with pytest.raises(ValueError, match=r"'label': it is missing.* has 'more', 'other'"):
        next(iterator)
    with pytest.raises(ValueError, match="'label' in row 1 of the batch: it has 2"):
        tf.io.parse_example(records[:2], {"label": INTEGER})
    with pytest.raises(ValueError, match="row 1 of the batch is not a valid Example"):
        tf.io.parse_example([records[0], records[0][:-1]], {"label": INTEGER})


def test_a_list_in_several_packed_runs_is_read_whole():
    runs = b"\x0a\x11\x0a\x0f\x0a\x01a\x12\x0a\x1a\x08\x0a\x01\x01\x08\x02\x0a\x01\x03"
    row = tf.io.parse_single_example(runs, {"a": tf.io.FixedLenFeature([3], tf.int64)})
    assert row["a"].numpy().tolist() == [1, 2, 3]


def test_a_short_tensor_cannot_ask_for_much_memory():
    floats_2_to_the_35 = b"\x08\x01\x12\x09\x12\x07\x08\x80\x80\x80\x80\x80\x01"
    with pytest.raises(tf.errors.ResourceExhaustedError, match="record_bytes"):
        tf.io.parse_tensor(floats_2_to_the_35, tf.float32)


def test_reading_a_field_does_not_set_it():
    example = tf.train.Example()
    values = example.features.feature
    assert "a" not in values
    assert values.get("a") is None
    assert not example.HasField("features")
    feature = values["a"]
    first, second = feature.int64_list.value, feature.int64_list.value
    assert example.HasField("features")
    assert feature.WhichOneof("kind") is None
    first.append(1)
    second.append(2)
    assert feature.WhichOneof("kind") == "int64_list"
    assert example.SerializeToString() == record(a=[1, 2])


@pytest.mark.parametrize("values", [np.ones((2, 2), int), np.ones(2)])
def test_an_array_that_does_not_fit_a_list_is_refused(values):
    with pytest.raises(tf.errors.WrongTypeError, match="Int64List"):
        tf.train.Int64List(value=values)


def test_a_printed_string_is_escaped():
    assert str(tf.train.BytesList(value=[b'"\\\0'])) == r'value: "\"\\\000"' + "\n"


def test_messages_are_copied_and_pickled():
    example = tf.train.Example.FromString(record(a=[1]))
    for other in (copy.deepcopy(example), pickle.loads(pickle.dumps(example))):
        assert other == example
        other.features.feature["a"].int64_list.value[0] = 2
        assert other != example
    example.ParseFromString(record(b=[3]))
    assert list(example.features.feature) == ["b"]
    assert np.array(example.features.feature["b"].int64_list.value).tolist() == [3]
    with pytest.raises(tf.errors.InvalidArgumentError, match="not a valid Example"):
        tf.train.Example.FromString(record(a=[1])[:-1])
    with pytest.raises(AttributeError):
        example.features = tf.train.Features()


def test_sparse_tensors_pass_through_python():
    def doubled(x):
        return x.with_values(x.values.numpy() * 2)

    def twice(x):
        return tf.data.Dataset.from_tensors(x).repeat(min(len(x.values.numpy()), 2))

    with pytest.warns(tf.SlowPathWarning):
        dataset = sparse_rows().map(doubled).flat_map(twice)
    assert dataset.element_spec == tf.SparseTensorSpec([None], tf.int64)
    assert as_lists(dataset.batch(3)) == [[[2, 4, 0], [2, 4, 0], [2, 4, 6]], [[2, 4, 6], [2, 0, 0]]]


def test_a_generator_yields_sparse_tensors():
    items = [tf.SparseTensor([[1]], [5], [2]), tf.SparseTensor([[1]], [5], [3]), [0, 5]]
    spec = tf.SparseTensorSpec([2], tf.int32)
    assert as_lists(tf.data.Dataset.from_generator(lambda: items[:1], output_signature=spec)) == [
        [0, 5]
    ]
    for item in items[1:]:
        with pytest.raises(tf.errors.WrongTypeError, match="expected a value of SparseTensorSpec"):
            list(tf.data.Dataset.from_generator(lambda x=item: [x], output_signature=spec))


def test_cond_chooses_between_sparse_tensors():
    filler = tf.SparseTensor([[1]], tf.constant([9], tf.int64), [2])
    dataset = sparse_rows().map(
        lambda x: tf.cond(tf.size(x.values) == 0, lambda: filler, lambda: x)
    )
    assert dataset.element_spec == tf.SparseTensorSpec([None], tf.int64)
    assert as_lists(dataset) == [[1, 2], [0, 9], [1, 2, 3], [1]]


@pytest.mark.parametrize(
    "batched",
    [lambda rows: rows.batch(3), lambda rows: rows.map(tf.sparse.to_dense).padded_batch(3)],
)
def test_batches_keep_their_length_and_resume(batched):
    dataset = batched(sparse_rows().repeat(3).global_shuffle(seed=1)).global_shuffle(seed=2)
    assert len(dataset) == 4
    iterator = dataset.as_numpy_iterator()
    next(iterator)
    resumed = dataset.as_numpy_iterator()
    resumed.load_state_dict(iterator.state_dict())
    assert [x.tolist() for x in resumed] == [x.tolist() for x in iterator]


def test_a_slow_padded_batch_is_shared_among_threads():
    rows = tf.data.Dataset.range(256).map(lambda i: (i, tf.fill([20_000 + i], i)))
    for labels, batch in rows.padded_batch(64, padding_values=-1).as_numpy_iterator():
        filled = np.arange(batch.shape[1]) < 20_000 + labels[:, None]
        assert np.array_equal(batch, np.where(filled, labels[:, None], -1))


@pytest.mark.parametrize("key", [b"\xff", "\udcff"])
def test_a_key_that_is_not_utf8_is_named(key):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"feature .*ff.*UTF-8"):
        tf.io.parse_single_example(record(a=[1]), {key: INTEGER})
