"""Conversion, tensors, dtypes, shapes, specs and nests."""

import collections
import dataclasses
import enum
import types

import numpy as np
import pytest
import tensorflow
from differential import DTYPES, assert_same, check, check_refused, each, sample

import feedline

Point = collections.namedtuple("Point", "x y")
Label = enum.IntEnum("Label", "CAT DOG")
NEST = {"b": [1, (2, None)], "a": Point(3, "text"), "c": ()}


@dataclasses.dataclass
class Column:
    """Stands for a pandas Series, or any other holder of an array."""

    values: np.ndarray

    def __array__(self, dtype=None, copy=None):
        return self.values


@each(
    lambda tf: [tf.constant(x) for x in (1, 1.5, True, "é", b"\0a\0", 2**31, -(2**31), 1e-50)],
    lambda tf: [tf.constant(x) for x in ([], [[]], (), [[1], (2,)], [1, 2.5], [1, 2**40])],
    lambda tf: [tf.constant(x) for x in (["a", b"bc"], [[""]], range(3), [float("nan")])],
    lambda tf: tf.constant(collections.deque([1, 2])),
    lambda tf: tf.constant(2**63, tf.uint64),
    lambda tf: tf.constant([1, 2**64 - 1], tf.uint64),
    lambda tf: tf.constant([Label.CAT, Label.DOG]),
    lambda tf: [tf.constant([], dtype) for dtype in DTYPES],
    lambda tf: [tf.constant([1, 0], dtype) for dtype in DTYPES[1:-1]],
    lambda tf: [tf.constant(0.1, dtype) for dtype in ("float16", "bfloat16", "float64")],
    lambda tf: tf.constant(2**24 + 1, tf.float32),
    lambda tf: tf.constant([True, False], tf.int32),
    lambda tf: tf.constant([True, False], tf.float32),
    lambda tf: [tf.constant(sample(dtype, 2, 3)) for dtype in DTYPES],
    lambda tf: [tf.constant(x) for x in (np.float64(1), np.int8(1), np.bool_(1), np.str_("a"))],
    lambda tf: [tf.constant(np.array(x)) for x in (["a", "bcd"], [b"a", b""], "é")],
    lambda tf: [tf.constant(x) for x in (np.eye(3)[::-1, ::2], np.eye(2, 3).T)],
    lambda tf: tf.constant(np.broadcast_to(1.0, (2, 2))),
    lambda tf: tf.constant([np.float64(1), np.float64(2)]),
    lambda tf: tf.constant([np.float32(1), 2.5]),
    lambda tf: tf.constant([2.5, np.float32(1)]),
    lambda tf: tf.constant([2.5, np.float64(0.1)]),
    lambda tf: tf.constant([np.int64(1), 2]),
    lambda tf: tf.constant([np.int32(1), 2]),
    lambda tf: tf.constant([1, np.int64(2)]),
    lambda tf: tf.constant([np.uint8(1), np.uint8(2)]),
    lambda tf: tf.constant([np.ones(2), np.zeros(2)]),
    lambda tf: tf.constant([np.ones(2, np.float32), np.zeros(2, np.float32)]),
    lambda tf: tf.constant([np.array(["a"]), np.array(["bc"])]),
    lambda tf: tf.constant(np.array([1.5, -2.5]), tf.int32),
    lambda tf: (tf.constant(np.arange(2), tf.float32), tf.constant(np.ones(1), tf.float16)),
    lambda tf: tf.constant(np.array([]), tf.string),
    lambda tf: tf.constant(np.array([1, 2], object), tf.int32),
    lambda tf: tf.constant(Column(np.arange(3))),
    lambda tf: tf.constant(Column(np.arange(3.0)), tf.float32),
    lambda tf: tf.constant(Column(np.array(["a", "b"], object))),
    lambda tf: (tf.constant(7, shape=[2, 3]), tf.constant([1, 2, 3, 4], tf.int8, (2, 2))),
    lambda tf: (tf.constant("a", shape=[2]), tf.constant([1], shape=[]), tf.constant(0, shape=2)),
    lambda tf: tf.convert_to_tensor([tf.constant(1.0), 2]),
    lambda tf: tf.convert_to_tensor([[1, 2], tf.constant([3, 4], tf.int64)]),
    lambda tf: tf.convert_to_tensor((tf.constant("a"), "b")),
    lambda tf: tf.convert_to_tensor([tf.constant([1.0]), np.ones(1)]),
    lambda tf: tf.convert_to_tensor(1, dtype_hint=tf.float64),
    lambda tf: tf.convert_to_tensor(1.5, dtype_hint=tf.int32),
    lambda tf: tf.convert_to_tensor("a", dtype_hint=tf.int32),
    lambda tf: tf.convert_to_tensor(tf.constant(1), dtype_hint=tf.int64),
    lambda tf: tf.convert_to_tensor(tf.TensorShape([2, 3])),
    lambda tf: tf.convert_to_tensor(tf.TensorShape([])),
    lambda tf: tf.convert_to_tensor(tf.TensorShape([2**40])),
)
def test_conversion(case):
    check(case)


@each(
    (lambda tf: tf.constant(None), "None"),
    (lambda tf: tf.constant([1, None]), "None"),
    (lambda tf: tf.constant(["a", None]), "None"),
    (lambda tf: tf.constant([[1], [2, 3]]), "[[1], [2, 3]]"),
    (lambda tf: tf.constant([["a"], ["b", "c"]]), "['a']"),
    (lambda tf: tf.constant([1, "a"]), "[1, 'a']"),
    (lambda tf: tf.constant(["a", 1]), "['a', 1]"),
    (lambda tf: tf.constant({"a": 1}), "{'a': 1}"),
    (lambda tf: tf.constant(2**70), str(2**70)),
    (lambda tf: tf.constant(1.5, tf.int32), "1.5", "int32"),
    (lambda tf: tf.constant(2.0, tf.int32), "2.0", "int32"),
    (lambda tf: tf.constant([1, 0], tf.bool), "[1, 0]", "bool"),
    (lambda tf: tf.constant("1", tf.int32), "int32"),
    (lambda tf: tf.constant(1, tf.string), "string"),
    (lambda tf: tf.constant([1, 2, 3], shape=[2, 2]), "3"),
    (lambda tf: tf.convert_to_tensor(tf.constant(1), tf.float32), "int32", "float32"),
    (lambda tf: tf.convert_to_tensor([tf.constant(1), tf.constant(1.0)]), "int32", "float32"),
    (lambda tf: tf.convert_to_tensor(tf.TensorShape([None])), "None"),
    (lambda tf: tf.constant([1, 2]).set_shape([3]), "(3,)"),
    (lambda tf: len(tf.constant(1)), "scalar"),
    (lambda tf: list(tf.constant(1)), "scalar"),
    (lambda tf: tf.as_dtype("float17"), "float17"),
    (lambda tf: tf.string.max, "string"),
    (lambda tf: tf.TensorShape([-1]), "-1"),
    (lambda tf: tf.TensorShape(None).as_list(), "unknown"),
    (lambda tf: tf.TensorShape([2]).merge_with([3]), "(3,)"),
    (lambda tf: tf.TensorShape([2]).assert_has_rank(2), "(2,)"),
    (lambda tf: tf.TensorShape([2]).with_rank(2), "(2,)"),
    (lambda tf: tf.TensorShape([2]).with_rank_at_least(2), "(2,)"),
    (lambda tf: tf.TensorShape([None]).assert_is_fully_defined(), "None"),
    (lambda tf: tf.nest.pack_sequence_as([1, 2], [1]), "2"),
    (lambda tf: tf.nest.assert_same_structure([1], (1,)), "differ"),
    (lambda tf: tf.nest.assert_same_structure({"a": 1}, {"b": 1}), "'b'"),
    (lambda tf: tf.nest.map_structure(max, [1], [[1]]), "differ"),
)
def test_refused(case):
    check_refused(*case)


@each(
    lambda tf: [tf.constant(x).numpy() for x in (1, 1.5, True, "a", ["a"], [[1]])],
    lambda tf: (int(tf.constant(2.7)), float(tf.constant(2)), bool(tf.constant(0))),
    lambda tf: (bool(tf.constant([1])), bool(tf.constant("")), [5, 6][tf.constant(1)]),
    lambda tf: (len(tf.ones([3, 2])), list(tf.constant([[1], [2]])), tf.ones([3, 2]).ndim),
    lambda tf: (tf.ones([3, 2]).shape, tf.ones([1]).get_shape(), tf.ones([]).dtype),
    lambda tf: (f"{tf.constant(0.5):.2f}", f"{tf.constant(3)}", f"{tf.constant([1, 2])}"),
    lambda tf: (2 in tf.constant([1, 2]), tf.constant(1) == None),  # noqa: E711
    lambda tf: (np.asarray(tf.constant([1, 2])), np.array(tf.constant([1]), np.float64)),
    lambda tf: (np.array([tf.constant(1), tf.constant(2)]), np.stack([tf.ones([1])] * 2)),
    lambda tf: (np.sum(tf.ones([2])), np.mean(tf.ones([2])), np.argmax(tf.constant([1, 3]))),
    lambda tf: (np.sqrt(tf.ones([2])), np.asarray(tf.constant(["a"])), np.shape(tf.ones([2]))),
    lambda tf: (tf.is_tensor(tf.constant(1)), tf.is_tensor(np.ones(1)), tf.is_tensor([1])),
    lambda tf: (
        tf.is_tensor(tf.SparseTensor([[0]], [1], [2])),
        tf.is_tensor(tf.ragged.constant([[1], []])),
        tf.is_tensor(tf.data.Dataset.range(1)),
    ),
)
def test_tensor(case):
    check(case)


@pytest.mark.parametrize("dtype", [name for name in DTYPES if name not in ("string", "bfloat16")])
def test_memory_is_shared(dtype):
    tensor = feedline.constant(sample(dtype, 2, 3))
    for view in (np.asarray(tensor), np.from_dlpack(tensor), tensor.numpy()):
        assert np.shares_memory(view, tensor.numpy())
        assert_same(view, tensorflow.constant(sample(dtype, 2, 3)).numpy())


@pytest.mark.parametrize("dtype", ["uint8", "int64", "bfloat16", "float32"])
def test_tensorflow_reads_our_tensors(dtype):
    tensor = feedline.constant(sample(dtype, 2, 3))
    assert_same(tensor, tensorflow.experimental.dlpack.from_dlpack(tensor.__dlpack__()))
    assert_same(tensor, tensorflow.convert_to_tensor(tensor))
    theirs = tensorflow.constant(sample(dtype, 2, 3))
    assert_same(feedline.constant(theirs), theirs)


@pytest.mark.parametrize("name", DTYPES)
def test_dtype(name):
    def facts(tf):
        dtype = getattr(tf, name)
        kinds = "name is_bool is_integer is_unsigned is_floating is_numeric is_complex base_dtype"
        numbers = [float(dtype.min), float(dtype.max), dtype.size] if dtype.is_numeric else []
        return (
            [getattr(dtype, kind) for kind in kinds.split()],
            numbers,
            np.dtype(dtype.as_numpy_dtype),
            [dtype == other for other in (name, np.float32, tf.int64, None, "nonsense")],
            [tf.as_dtype(x) for x in (name, dtype, dtype.as_numpy_dtype)],
            getattr(tf.dtypes, name),
        )

    check(facts)


@each(
    lambda tf: [tf.as_dtype(x) for x in (float, bool, object, "half", "double")],
    lambda tf: [tf.as_dtype(np.dtype(x)) for x in ("U3", "S1", "O", "u2")],
    lambda tf: [tf.TensorShape(x) for x in (None, [], 3, (2, None), np.array([2]), range(2))],
    lambda tf: tf.TensorShape(tf.constant([2, 3])),
    lambda tf: [str(tf.TensorShape(x)) for x in (None, [], [2], [2, None])],
    lambda tf: [repr(tf.TensorShape(x)) for x in (None, [], [2, None])],
    lambda tf: [bool(tf.TensorShape(x)) for x in (None, [], [0])],
    lambda tf: [tf.TensorShape(x).num_elements() for x in (None, [], [2, 3], [0, None])],
    lambda tf: [tf.TensorShape([2, None]) == x for x in ((2, None), [2, 3], None, 2)],
    lambda tf: [tf.TensorShape([2, None, 4])[x] for x in (0, 1, -1, slice(1, None), slice(0))],
    lambda tf: (tf.TensorShape(None)[3], tf.TensorShape(None)[1:], tuple(tf.TensorShape([2]))),
    lambda tf: [tf.TensorShape(None)[a:b] for a, b in ((None, 2), (1, 3), (-2, None), (0, -1))],
    lambda tf: (tf.TensorShape([2]) + (None,), [1] + tf.TensorShape([2])),  # noqa: RUF005
    lambda tf: (tf.TensorShape([2]).concatenate(None), tf.TensorShape([2]).concatenate(3)),
    lambda tf: [tf.TensorShape([2, None]).merge_with(x) for x in (None, [None, 3])],
    lambda tf: [tf.TensorShape([2, None]).is_compatible_with(x) for x in (None, [2, 3], [2])],
    lambda tf: (tf.TensorShape(None).with_rank(2), tf.TensorShape([1]).with_rank_at_least(1)),
    lambda tf: (tf.TensorShape([1]).assert_has_rank(1), tf.TensorShape([1]).with_rank_at_most(1)),
    lambda tf: (tf.TensorSpec([2]), tf.TensorSpec(None, "string"), tf.TensorSpec((), np.int8)),
    lambda tf: (tf.TensorSpec.from_tensor(tf.ones([2])), tf.TensorSpec([], name="a").name),
    lambda tf: [tf.TensorSpec([2]) == tf.TensorSpec(x) for x in ([2], [None])],
    lambda tf: [tf.TensorSpec([None]).is_compatible_with(tf.constant(x)) for x in ([1.0], [1])],
    lambda tf: len({tf.TensorSpec([2]), tf.TensorSpec((2,)), tf.float32, tf.as_dtype(float)}),
)
def test_shapes_and_specs(case):
    check(case)


@each(
    lambda tf: [tf.nest.flatten(x) for x in (NEST, 1, None, [], "text", [{1, 2}])],
    lambda tf: tf.nest.flatten(collections.OrderedDict(b=1, a=2)),
    lambda tf: tf.nest.flatten(types.MappingProxyType({"b": 1, "a": 2})),
    lambda tf: tf.nest.flatten({"b": 1, "a": 2}.values()),
    lambda tf: tf.nest.flatten([range(2), collections.deque([5])]),
    lambda tf: tf.nest.map_structure(str, [range(2), collections.deque([5]), {1: 2}.keys()]),
    lambda tf: [tf.nest.is_nested(x) for x in ([], {}, (), None, "a", np.ones(1), {1})],
    lambda tf: tf.nest.is_nested(tf.TensorShape([1])),
    lambda tf: (tf.nest.pack_sequence_as(NEST, list("vwxyz")), tf.nest.pack_sequence_as(0, [5])),
    lambda tf: list(tf.nest.map_structure(str, NEST).items()),
    lambda tf: tf.nest.map_structure(lambda a, b: a + b, Point(1, [2]), Point(3, [4])),
    lambda tf: tf.nest.map_structure(max, [1, 5], (2, 3), check_types=False),
    lambda tf: tf.nest.map_structure(max, {"a": 1}, collections.OrderedDict(a=2)),
    lambda tf: type(tf.nest.map_structure(str, collections.OrderedDict(a=2))),
    lambda tf: tf.nest.map_structure(str, collections.defaultdict(list, a=1))["b"],
    lambda tf: tf.nest.assert_same_structure(NEST, NEST),
)
def test_nest(case):
    check(case)
