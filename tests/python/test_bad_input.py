"""Bad arguments and bad data give errors that name the stage and the value."""

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset
TEN = Dataset.range(10)


def nested(depth):
    return 1 if depth == 0 else (nested(depth - 1),)


def deep(stages):
    ds = TEN
    for _ in range(stages):
        ds = ds.skip(0)
    return ds


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: TEN.batch(0), "batch: batch_size.* 0"),
        (lambda: TEN.batch(2.5), "batch: batch_size.* 2.5"),
        (lambda: TEN.batch(2**70), "batch: batch_size.*1180591620717411303424"),
        (lambda: TEN.shuffle(0), "shuffle: buffer_size.* 0"),
        (lambda: TEN.shuffle(5, seed="x"), "shuffle: seed.*'x'"),
        (lambda: TEN.shard(2, 2), "shard: index.* 2"),
        (lambda: TEN.shard(0, 0), "shard: num_shards.* 0"),
        (lambda: TEN.take(None), "take: count.*None"),
        (lambda: TEN.prefetch(-3), "prefetch: buffer_size.* -3"),
        (lambda: TEN.map(abs, 0), "map: num_parallel_calls.* 0"),
        (lambda: TEN.map(3), "map: .*function.* 3"),
        (lambda: TEN.map(lambda x: object()), r"map\(lambda\): .*object"),
        (lambda: TEN.filter(lambda x: x), r"filter: .*bool.*int64"),
        (lambda: TEN.flat_map(lambda x: x), r"flat_map\(lambda\): .*Dataset.*Tensor"),
        (lambda: TEN.interleave(Dataset.range, 0), "interleave: cycle_length.* 0"),
        (lambda: TEN.unbatch(), "unbatch: .*scalar"),
        (lambda: TEN.concatenate(TEN.map(lambda x: x / 2)), "concatenate: .*int64.*float64"),
        (lambda: TEN.concatenate(TEN.enumerate()), r"concatenate: .*\(_, _\)"),
        (lambda: TEN.filter(lambda x: x > 0).global_shuffle(), "global_shuffle: .*filter"),
        (lambda: TEN.repeat().global_shuffle(), "global_shuffle: .*endless"),
        (lambda: TEN.save("folder", checkpoint_args={"a": 1}), "save: checkpoint_args="),
        (lambda: TEN.iterator(epoch=-1), "epoch.* -1"),
        (lambda: Dataset.range(0, 5, 0), "range: step.* 0"),
        (lambda: Dataset.zip(TEN, 3), "zip: .*int"),
        (lambda: Dataset.from_tensor_slices(([1, 2], [3])), "from_tensor_slices: .* 2 .* 1"),
        (lambda: Dataset.from_tensor_slices(3), "from_tensor_slices: .*scalar"),
        (lambda: Dataset.from_tensor_slices([[1], [2, 3]]), "from_tensor_slices: .*length"),
        (lambda: Dataset.from_tensors(np.ones([1] * 9)), "from_tensors: .*8 dimensions"),
        (lambda: Dataset.from_tensors(np.ones(2, complex)), "from_tensors: .*complex"),
        (lambda: Dataset.from_tensors(nested(100)), "from_tensors: .*64 deep"),
        (lambda: Dataset.from_generator(iter([])), "from_generator: .*list_iterator"),
        (lambda: Dataset.from_generator(list), "from_generator: .*output_signature"),
        (lambda: tf.data.TFRecordDataset([1]), "tfrecord: .*int32"),
        (lambda: tf.zeros([1 << 20, 1 << 20, 64]), "fill: .*memory"),
        (lambda: tf.strings.reduce_join(tf.zeros([1 << 45, 0], tf.string), 1), "join: .*memory"),
        (lambda: tf.executors.Ray(2, max_concurrency=2), "Ray: max_concurrency must be 1"),
        (lambda: deep(600), "skip: .*512"),
        (lambda: setattr(tf.data.Options(), "stall_timeout", -1), "stall_timeout.* -1"),
    ],
)
def test_a_bad_argument_is_refused_at_once(build, message):
    with pytest.raises(tf.errors.OpError, match=message):
        build()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"a": 1.5, "b": [1, 2]}, r"\['a'\].*1\.5.*int32"),
        ({"a": np.float32(1.5), "b": [1, 2]}, r"\['a'\].*1\.5.*int32"),
        ({"a": "text", "b": [1, 2]}, r"\['a'\].*string.*int32"),
        ({"a": 1 << 40, "b": [1, 2]}, r"\['a'\].*1099511627776.*int32"),
        ({"a": None, "b": [1, 2]}, r"\['a'\].*None"),
        ({"a": 1, "b": [1, 2, 3]}, r"\['b'\].*\(2,\).*\(3,\)"),
        ({"a": 1}, "'b' is missing"),
        ({"a": 1, "b": [1, 2], "c": 3}, "'c'"),
        ((1, [1, 2]), "dict.*tuple"),
    ],
)
def test_a_wrong_value_from_a_generator_takes_one_position(bad, message):
    good = {"a": 1, "b": np.ones(2)}
    signature = {"a": tf.TensorSpec([], tf.int32), "b": tf.TensorSpec([2], tf.float32)}
    it = iter(Dataset.from_generator(lambda: [good, bad, good], output_signature=signature))
    next(it)
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"from_generator#0: .*{message}"):
        next(it)
    assert len(list(it)) == 1


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (TEN.map(tf.range).batch(2), r"batch#2: .*\(1,\).*value 1 of range#0.*\(0,\)"),
        (TEN.map(lambda x: 1 // x), r"map#1\(lambda\): floordiv: .*zero.*value 0 of range#0"),
        (TEN.map(lambda x: 1 // (x - 7)).batch(9), r"map#1\(lambda\): .*zero.*value 7 of range#0"),
        (tf.data.TFRecordDataset("/no/such/file").batch(2, True), "tfrecord#1: .*'/no/such/file'"),
        (TEN.map(lambda x: tf.gather([1], x + 3)), r"map#1\(lambda\): gather: index 3"),
        (TEN.map(lambda x: tf.ensure_shape(tf.range(x), [2])), r"map#1.*\(2,\).*\(0,\)"),
        (TEN.flat_map(TEN.batch), "batch#3: batch_size.* 0"),
        (tf.data.TFRecordDataset("/no/such/file"), "tfrecord#1: .*'/no/such/file'"),
    ],
)
def test_bad_data_names_its_stage(dataset, message):
    with pytest.raises(tf.errors.OpError, match=message):
        next(iter(dataset))


def test_a_traced_tensor_cannot_outlive_its_function():
    leaked = []
    TEN.map(lambda x: leaked.append(x) or x)
    for use in (lambda x: x + 1, np.asarray, Dataset.from_tensors, lambda x: TEN.map(lambda _: x)):
        with pytest.raises(tf.errors.FailedPreconditionError, match="traced"):
            use(leaked[0])


@pytest.mark.parametrize(
    ("lookup", "message"),
    [
        (lambda: tf.keras, r"own import.*feed.*distribute"),
        (lambda: tf.GradientTape, r"own import.*feed.*distribute"),
        (lambda: tf.signal, "'signal'.*does not offer"),
        (lambda: tf.math.betainc, "'betainc'.*does not offer"),
        (lambda: TEN.sparse_batch, "'sparse_batch'.*does not offer"),
        (lambda: Dataset.sparse_batch, "'sparse_batch'.*does not offer"),
        (lambda: setattr(tf.data.Options(), "stall_timeuot", 1), "'stall_timeuot'"),
    ],
)
def test_a_missing_name_says_so(lookup, message):
    with pytest.raises(AttributeError, match=message):
        lookup()


def test_a_bad_thread_count_is_named(scripts):
    code = """
        try:
            list(Dataset.range(1))
        except tf.errors.InvalidArgumentError as error:
            print(error)
    """
    assert "FEEDLINE_THREADS" in scripts.quiet(code, FEEDLINE_THREADS="0")
