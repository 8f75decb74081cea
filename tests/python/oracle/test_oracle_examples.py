"""Parsing records, and the `train` messages that make them."""

import inspect
import random

import numpy as np
import pytest
import tensorflow
from differential import (
    DTYPES,
    TENSORFLOW_ERRORS,
    array,
    assert_knows_as_much,
    assert_same,
    check,
    check_op,
    check_refused,
    each,
    on_tensorflow,
    sample,
    with_rewrites,
)
from google.protobuf import text_format
from tensorflow.core.framework.tensor_pb2 import TensorProto

import feedline

KINDS = {"bytes_list": "string", "float_list": "float32", "int64_list": "int64"}


def field(number, contents):
    assert len(contents) < 128
    return bytes([number << 3 | 2, len(contents)]) + contents


def entry(key, value):
    return field(1, field(1, key) + field(2, value))


def ints(*values):
    return field(3, field(1, bytes(values)) if values else b"")


def example(*features):
    return field(1, b"".join(entry(b"a", feature) for feature in features))


def steps(*features):
    return field(2, entry(b"a", b"".join(field(1, feature) for feature in features)))


def opened(tf, nest):
    """With the components of each sparse tensor in its place."""
    return tf.nest.map_structure(
        lambda x: (x.indices, x.values, x.dense_shape) if isinstance(x, tf.SparseTensor) else x,
        nest,
    )


def check_or_refused(case):
    try:
        theirs = on_tensorflow(case)
    except TENSORFLOW_ERRORS:
        check_refused(case, "parse_")
    else:
        assert_same(opened(feedline, case(feedline)), opened(tensorflow, theirs))


ODD_RECORDS = {
    "nothing": b"",
    "no features": example(),
    "one": example(ints(5)),
    "four": example(ints(1, 2, 3, 4)),
    "unpacked": example(field(3, b"\x08\x01\x08\x96\x01")),
    "unpacked floats": example(field(2, b"\x0d\x00\x00\x80\x3f\x0d\x00\x00\x00\x40")),
    "negative": example(field(3, field(1, b"\xff" * 9 + b"\x01"))),
    "strings": example(field(1, field(1, b"x\0") + field(1, b""))),
    "empty list": example(ints()),
    "empty list of floats": example(field(2, b"")),
    "no list": example(b""),
    "key twice": example(ints(1), ints(2, 3)),
    "joined": example(field(2, b"")) + example(ints(2)) + field(1, entry(b"b", ints(3))),
    "value before key": field(1, field(1, field(2, ints(1)) + field(1, b"a"))),
    "unknown fields": b"\x18\x01" + example(ints(1)) + field(9, b"x") + steps(ints(2)),
    "bad feature that is not asked for": example(ints(1)) + field(1, entry(b"b", b"\xff")),
    "unknown kind": example(field(4, b"")),
    "cut short": example(ints(1, 2))[:-1],
    "unfinished number": example(field(3, field(1, b"\x01\x80"))),
    "text": b"not an Example at all",
}


@pytest.mark.parametrize("name", ODD_RECORDS)
def test_odd_records(name):
    record = ODD_RECORDS[name]
    for dtype in KINDS.values():
        default = {"string": b"d", "float32": 7.5, "int64": 7}[dtype]
        for make in (
            lambda io, t, d: io.FixedLenFeature([], t),
            lambda io, t, d: io.FixedLenFeature([], t, d),
            lambda io, t, d: io.FixedLenFeature([2, 1], t, [d, d]),
            lambda io, t, d: io.FixedLenSequenceFeature([], t, True),
            lambda io, t, d: io.FixedLenSequenceFeature([2], t, True, d),
            lambda io, t, d: io.VarLenFeature(t),
        ):
            wanted = {tf: {"a": make(tf.io, dtype, default)} for tf in (feedline, tensorflow)}
            check_or_refused(lambda tf, w=wanted: tf.io.parse_single_example(record, w[tf]))
            check_or_refused(lambda tf, w=wanted: tf.io.parse_example([b"", record], w[tf]))


@pytest.mark.parametrize(
    "record",
    [
        b"",
        steps(),
        steps(ints(1), ints(2)),
        steps(ints(1, 2), ints(3, 4)),
        steps(ints(1, 2), ints(3), ints()),
        steps(ints(1), b""),
        steps(ints(), ints()),
        steps(ints(1), field(2, b"")),
        steps(ints(1)) + example(ints(9)) + steps(ints(2), ints(3)),
        steps(ints(1))[:-1],
    ],
)
@each(
    lambda tf: tf.io.FixedLenSequenceFeature([], tf.int64),
    lambda tf: tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True),
    lambda tf: tf.io.FixedLenSequenceFeature([1, 2], tf.int64),
    lambda tf: tf.io.VarLenFeature(tf.int64),
)
def test_odd_sequences(case, record):
    check_or_refused(
        lambda tf: tf.io.parse_single_sequence_example(
            record, {"a": tf.io.FixedLenFeature([], tf.int64, -1)}, {"a": case(tf)}
        )
    )


def test_signatures():
    def parameters(function):
        found = inspect.signature(function).parameters.values()
        return [(each.name, getattr(each.default, "name", each.default)) for each in found]

    io = [name for name in feedline.io.__all__ if name.startswith("parse_") or "Feature" in name]
    for name in (*io, "decode_raw", "serialize_tensor"):
        assert parameters(getattr(feedline.io, name)) == parameters(getattr(tensorflow.io, name))
    check(lambda tf: parameters(tf.sparse.to_dense))
    check(lambda tf: parameters(tf.SparseTensor))
    check(lambda tf: parameters(tf.SparseTensorSpec))


def parse_a(tf, feature, serialized=b""):
    return tf.io.parse_example(serialized, {"a": feature})


@each(
    (lambda tf: parse_a(tf, tf.io.FixedLenFeature([], tf.int64)), "'a'", "missing"),
    (lambda tf: parse_a(tf, tf.io.FixedLenFeature([], tf.int32, 1)), "'a'", "int32"),
    (lambda tf: parse_a(tf, tf.io.FixedLenFeature([None], tf.int64)), "'a'", "Sequence"),
    (lambda tf: parse_a(tf, tf.io.FixedLenFeature(None, tf.int64)), "'a'", "shape"),
    (lambda tf: parse_a(tf, tf.io.FixedLenFeature([2], tf.int64, 1)), "'a'", "default_value"),
    (lambda tf: parse_a(tf, tf.io.FixedLenFeature([], tf.int64, "x")), "'a'"),
    (lambda tf: parse_a(tf, tf.io.FixedLenSequenceFeature([], tf.int64)), "allow_missing"),
    (lambda tf: parse_a(tf, tf.int64), "'a'", "FixedLenFeature"),
    (lambda tf: parse_a(tf, tf.io.VarLenFeature(tf.int64), [[b""]]), "vector"),
    (lambda tf: parse_a(tf, tf.io.VarLenFeature(tf.int64), tf.constant(1)), "string"),
    (lambda tf: tf.io.parse_example(b"", {}), "at least one"),
    (lambda tf: tf.io.parse_single_example([b""], {"a": tf.io.VarLenFeature("int64")}), "scalar"),
    (lambda tf: tf.io.decode_raw(b"abc", tf.int16), "3 bytes"),
    (lambda tf: tf.io.decode_raw([b"a", b"bc"], tf.uint8), "string 1"),
    (lambda tf: tf.io.decode_raw(b"abc", tf.int16, fixed_length=3), "3 bytes"),
    (lambda tf: tf.io.decode_raw(b"abc", tf.uint8, fixed_length=0), "fixed_length"),
    (lambda tf: tf.io.parse_tensor(tf.io.serialize_tensor(1), tf.int64), "int32, not int64"),
    (lambda tf: tf.io.parse_tensor(tf.io.serialize_tensor(1).numpy()[:-1], tf.int32), "valid"),
    (lambda tf: tf.io.parse_tensor(b"\x08\x03" + field(4, b"abc"), tf.int32), "3 bytes"),
)
def test_refusals(case):
    check_refused(*case)


def random_list(rng, kind, count):
    if kind == "int64_list":
        values = [rng.getrandbits(rng.choice([1, 7, 14, 21, 63])) for _ in range(count)]
        return {kind: {"value": [-x if rng.random() < 0.05 else x for x in values]}}
    draw = rng.random if kind == "float_list" else lambda: rng.randbytes(rng.randrange(200))
    return {kind: {"value": [draw() for _ in range(count)]}}


def random_features(tf, rng):
    features = {}
    for kind in KINDS:
        features[f"fixed/{kind}"] = random_list(rng, kind, 24)
        for name, count in (("optional", 1), ("padded", 2 * rng.randrange(9)), ("é", 19)):
            if rng.random() < 0.7:
                features[f"{name}/{kind}"] = random_list(rng, kind, count)
    return {"feature": {key: tf.train.Feature(**lists) for key, lists in features.items()}}


def wanted_features(tf):
    wanted = {}
    for (kind, dtype), default in zip(KINDS.items(), (b"?", 0.5, -1), strict=True):
        wanted[f"fixed/{kind}"] = tf.io.FixedLenFeature([4, 6], dtype)
        wanted[f"optional/{kind}"] = tf.io.FixedLenFeature([], dtype, default)
        wanted[f"padded/{kind}"] = tf.io.FixedLenSequenceFeature([2], dtype, True, default)
        wanted[f"é/{kind}"] = tf.io.VarLenFeature(dtype)
    return wanted


def check_dataset(case):
    theirs = on_tensorflow(case)
    expected = opened(tensorflow, list(theirs))
    assert expected
    assert_knows_as_much(case(feedline).element_spec, theirs.element_spec)
    for optimize in (True, False):
        assert_same(opened(feedline, list(with_rewrites(case(feedline), optimize))), expected)


def single(tf, record, *skipped):
    row = tf.io.parse_single_example(record, wanted_features(tf))
    return {key: value for key, value in row.items() if not key.startswith(skipped)}


@each(
    lambda tf, ds: ds.map(lambda r: single(tf, r)),
    lambda tf, ds: ds.map(lambda r: single(tf, r, "padded")).batch(8),
    lambda tf, ds: ds.map(lambda r: single(tf, r, "é", "fixed")).padded_batch(8),
    lambda tf, ds: ds.batch(8, True).map(lambda r: tf.io.parse_example(r, wanted_features(tf))),
    lambda tf, ds: ds.batch(8).map(lambda r: tf.io.parse_example(r, wanted_features(tf))).unbatch(),
)
def test_each_reads_what_the_other_wrote(case):
    def dataset(tf):
        train, rng = feedline if tf is tensorflow else tensorflow, random.Random(1)
        made = [train.train.Example(features=random_features(train, rng)) for _ in range(20)]
        return case(tf, tf.data.Dataset.from_tensor_slices([x.SerializeToString() for x in made]))

    check_dataset(dataset)


def test_no_records():
    check_or_refused(lambda tf: tf.io.parse_example(np.empty(0, object), wanted_features(tf)))


def test_a_default_may_be_traced():
    check_dataset(
        lambda tf: tf.data.Dataset.range(3).map(
            lambda i: parse_a(tf, tf.io.FixedLenFeature([], tf.int64, i))
        )
    )


def shared_files(folder):
    patterns = "tfrecords/*/**/*", "tfds/**/*"
    found = {path for pattern in patterns for path in folder.glob(pattern)}
    return sorted(path for path in found if "tfrecord" in path.name or path.suffix == ".record")


def test_shared_records(shared_data):
    """The features of every record, and the feature lists of some from each file."""
    files = [path for path in shared_files(shared_data) if path.parent.name != "grain"]
    assert len(files) > 20
    for path in files:
        compression = "GZIP" if path.suffix == ".gz" else ""
        source = tensorflow.data.TFRecordDataset(str(path), compression)
        records = next(iter(source.batch(1 << 20))).numpy()
        samples = records[:: len(records) // 4 + 1]
        messages = [tensorflow.train.SequenceExample.FromString(record) for record in samples]
        kinds = {
            key: KINDS[kind]
            for message in messages
            for key, feature in message.context.feature.items()
            if (kind := feature.WhichOneof("kind"))
        }
        list_kinds = {
            key: KINDS[kind]
            for message in messages
            for key, features in message.feature_lists.feature_list.items()
            for feature in features.feature
            if (kind := feature.WhichOneof("kind"))
        }

        def results(tf, kinds=kinds, list_kinds=list_kinds, records=records, samples=samples):
            context, lists = (
                {key: tf.io.VarLenFeature(dtype) for key, dtype in group.items()}
                for group in (kinds, list_kinds)
            )
            whole = tf.io.parse_example(records, context) if context else {}
            some = [tf.io.parse_single_sequence_example(r, context, lists) for r in samples]
            return whole, some

        ours, theirs = (tf.nest.flatten(results(tf), True) for tf in (feedline, tensorflow))
        for a, b in zip(ours, theirs, strict=True):
            assert a.dtype.name == b.dtype.name
            assert np.array_equal(a.numpy(), b.numpy()), path
        for record, message in zip(samples, messages, strict=True):
            rewritten = feedline.train.SequenceExample.FromString(record).SerializeToString()
            assert type(message).FromString(rewritten) == message


@pytest.mark.parametrize("dtype", [x for x in DTYPES if x not in ("string", "uint32", "uint64")])
def test_decode_raw(dtype):
    rows = np.array([b"\1\0\1\1\0\0\1\0" * 2, b"\0\1" * 8], object)
    check(lambda tf: tf.io.decode_raw(rows, dtype))
    check(lambda tf: tf.io.decode_raw(rows[0], dtype, little_endian=False))
    check(lambda tf: tf.io.decode_raw([b"", b""], dtype))


@each(
    lambda tf, x: tf.io.decode_raw(x, tf.int16),
    lambda tf, x: tf.io.decode_raw(x, tf.int16, fixed_length=2),
    lambda tf, x: tf.io.decode_raw(x, tf.int32, False, 12),
    lambda tf, x: tf.io.decode_raw(x, tf.uint8, fixed_length=tf.size(x) + 3),
    lambda tf, x: tf.io.parse_tensor(tf.io.serialize_tensor(x), tf.string),
)
def test_traced(case):
    check_op(case, array([[10_000, 20_000], [30_000, 40_000]], "string"))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (2, 3), (0, 2), (200,)])
def test_serialized_tensors(dtype, shape):
    values = sample(dtype, *shape)
    serialized = tensorflow.io.serialize_tensor(tensorflow.constant(values, dtype)).numpy()
    assert feedline.io.serialize_tensor(feedline.constant(values, dtype)).numpy() == serialized
    check(lambda tf: tf.io.parse_tensor(serialized, dtype))


@pytest.mark.parametrize("size", [1, 2, 4])
@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("bool", {"bool_val": [False, True]}),
        ("int8", {"int_val": [1, -2]}),
        ("int32", {}),
        ("int64", {"int64_val": [2**62, -2]}),
        ("uint16", {"int_val": [1, 65535]}),
        ("uint32", {"uint32_val": [1, 2**32 - 1]}),
        ("uint64", {"uint64_val": [1, 2**64 - 1]}),
        ("float16", {"half_val": [0x3C00, 0xC000]}),
        ("bfloat16", {"half_val": [0x3F80, 0xC000]}),
        ("float32", {"float_val": [1.5, -2]}),
        ("float64", {"double_val": [0.1, -2]}),
        ("string", {"string_val": [b"", b"b"]}),
        ("string", {"tensor_content": b"\1\2abc"}),
    ],
)
def test_tensors_stored_as_lists(dtype, values, size):
    number = tensorflow.as_dtype(dtype).as_datatype_enum
    message = TensorProto(dtype=number, tensor_shape={"dim": [{"size": size}]}, **values)
    check_or_refused(lambda tf: tf.io.parse_tensor(message.SerializeToString(), dtype))


def filled_in(train):
    made = train.Example()
    made.features.feature["i"].int64_list.value.append(-1)
    made.features.feature["i"].int64_list.value.extend(np.arange(3) * 200)
    made.features.feature["f"].float_list.value[:] = [0.25, 1e-3]
    made.features.feature["s"].bytes_list.value.extend([b"a'\n\xff\1", b""])
    made.features.feature["empty"].float_list.SetInParent()
    made.features.feature["copy"].CopyFrom(made.features.feature["i"])
    made.features.feature["read"].int64_list.value[:1]
    del made.features.feature["i"].int64_list.value[1]
    return made


def switched(train):
    made = train.Feature(int64_list=train.Int64List(value=[1]))
    made.float_list.value.append(2.5)
    made.int64_list.value.append(3)
    return made


def merged(train):
    made = train.SequenceExample(context=filled_in(train).features)
    made.feature_lists.feature_list["t"].feature.add().int64_list.value.append(1)
    made.feature_lists.feature_list["t"].feature.extend([switched(train), train.Feature()])
    other = train.SequenceExample(context={"feature": {"i": switched(train)}})
    made.MergeFrom(other)
    other.context.feature["i"].int64_list.value.append(4)
    made.context.feature["i"].MergeFromString(ints(8, 9))
    made.context.feature["s"].ClearField("bytes_list")
    del made.context.feature["copy"]
    return made


@pytest.mark.parametrize(
    "make",
    [
        filled_in,
        switched,
        merged,
        lambda train: train.Example(),
        lambda train: train.Example(features={}),
        lambda train: train.Int64List(value=(2**63 - 1, -(2**63), np.uint8(3))),
        lambda train: train.FloatList(value=np.array([0.1, -1, 1e30, np.inf])),
        lambda train: train.FeatureList(feature=[{"bytes_list": {"value": [b"a"]}}]),
    ],
)
def test_messages(make):
    ours, theirs = make(feedline.train), make(tensorflow.train)
    assert type(theirs).FromString(ours.SerializeToString()) == theirs
    assert type(ours).FromString(theirs.SerializeToString()) == ours
    assert ours.ByteSize() == theirs.ByteSize()
    assert sorted(str(ours).splitlines()) == sorted(str(theirs).splitlines())
    assert text_format.Parse(str(ours), type(theirs)()) == theirs


@each(
    lambda tf: tf.train.BytesList(value=["text"]),
    lambda tf: tf.train.BytesList(value=b"bare"),
    lambda tf: tf.train.Int64List(value=[1.5]),
    lambda tf: tf.train.Int64List(value=[2**63]),
    lambda tf: tf.train.Int64List(value=3),
    lambda tf: tf.train.FloatList(value=[[1.0, 2.0]]),
    lambda tf: tf.train.Feature(int64_list=tf.train.FloatList()),
    lambda tf: tf.train.Features(feature={"a": [1]}),
    lambda tf: tf.train.Example().CopyFrom(tf.train.Features()),
    lambda tf: tf.train.Example().HasField("context"),
    lambda tf: tf.train.Features().feature.update({"a": tf.train.Feature()}),
)
def test_wrong_messages(case):
    check_refused(case)


def test_the_shape_of_a_sparse_tensor():
    def measures(tf):
        def measure(x):
            return tf.shape(x), tf.shape(x, tf.int64), tf.rank(x)

        sparse = tf.SparseTensor([[0, 1]], [7], [3, 4])
        [traced] = tf.data.Dataset.from_tensors(sparse).map(measure)
        return [(each.dtype.name, each.numpy().tolist()) for each in (*measure(sparse), *traced)]

    assert measures(feedline) == measures(tensorflow)
