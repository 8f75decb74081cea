"""Branches, loops and the stages that keep a running state, against TensorFlow."""

# A case is named after its one line.
# ruff: noqa: E501

import collections

import numpy as np
import pytest
import tensorflow
from differential import (
    STATIC,
    UNKNOWN_DIMS,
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

import feedline

Pair = collections.namedtuple("Pair", "x y")
ZERO = np.int64(0)
MATRIX = sample("float32", 3, 4)


def numbers(tf, count=7):
    return tf.data.Dataset.range(count)


def slices(tf, values):
    return tf.data.Dataset.from_tensor_slices(values)


def rows(tf):
    return numbers(tf, 5).map(lambda x: tf.range(x % 3)).ragged_batch(2)


def running_sum(total, x):
    return total + x, total + x


def plain(tf, element):
    def leaf(x):
        return [x.values, x.row_splits] if isinstance(x, tf.RaggedTensor) else x

    return tf.nest.map_structure(leaf, element)


def assert_same_dataset(ours, theirs, *, native=True):
    assert_knows_as_much(ours.element_spec, theirs.element_spec)
    assert_same(ours.cardinality(), theirs.cardinality())
    plainly, options = tensorflow.data.Options(), feedline.data.Options()
    plainly.experimental_optimization.apply_default_optimizations = False
    options.require_native = native
    expected = [plain(tensorflow, x) for x in theirs.with_options(plainly)]
    for optimize in (True, False):
        found = with_rewrites(ours.with_options(options), optimize)
        assert_same([plain(feedline, x) for x in found], expected)


@each(
    lambda tf: numbers(tf).scan(ZERO, running_sum),
    lambda tf: numbers(tf, 0).scan(ZERO, running_sum),
    lambda tf: numbers(tf, 3).scan(ZERO, running_sum).repeat(2).batch(4),
    lambda tf: numbers(tf).scan([0, 1], lambda s, _: (tf.stack([s[1], s[0] + s[1]]), s[0])),
    lambda tf: numbers(tf).scan(Pair(0, 1.5), lambda s, _: (Pair(s.x + 1, s.y * 2), {"s": s})),
    lambda tf: numbers(tf).enumerate(5).scan({"n": ZERO}, lambda s, x: ({"n": x[0]}, (s["n"], x))),
    lambda tf: numbers(tf).scan(np.zeros(0, int), lambda s, x: (tf.concat([s, [x]], 0), s)),
    lambda tf: numbers(tf, 3).scan(0, lambda s, _: (tf.stack([s, s + 1]), s)),
    lambda tf: numbers(tf).scan(0, lambda s, x: (1, [s, 2])),
    lambda tf: slices(tf, list("abc")).scan("", lambda s, x: (tf.strings.join([s, x]), s)),
    lambda tf: rows(tf).scan(ZERO, lambda s, x: (s + tf.reduce_sum(x.values), x + s)),
    lambda tf: numbers(tf, 2).flat_map(lambda n: numbers(tf).batch(2, drop_remainder=n > 0)),
    lambda tf: numbers(tf, 3).flat_map(lambda n: numbers(tf, 2).scan(n, running_sum)),
    lambda tf: numbers(tf).window(3).flat_map(lambda w: w.scan(ZERO, running_sum)),
    lambda tf: numbers(tf).apply(tf.data.experimental.scan(ZERO, running_sum)),
    lambda tf: numbers(tf).take_while(lambda x: x != 4),
    lambda tf: numbers(tf).take_while(lambda x: True),
    lambda tf: numbers(tf).take_while(lambda x: False),
    lambda tf: numbers(tf, 0).take_while(lambda x: x < 3),
    lambda tf: tf.data.Dataset.counter().enumerate(2).take_while(lambda a, b: a * b < 20),
    lambda tf: numbers(tf).take_while(lambda x: x < 2).repeat(2).batch(3),
    lambda tf: rows(tf).take_while(lambda x: x.nrows() == 2),
    lambda tf: numbers(tf, 4).flat_map(lambda n: numbers(tf).take_while(lambda x: x < n)),
    lambda tf: numbers(tf).apply(tf.data.experimental.take_while(lambda x: x < 2)),
    lambda tf: slices(tf, [3, 1, 3, 2, 1]).unique().repeat(2),
    lambda tf: numbers(tf, 3000).map(lambda x: x * x % 1009).unique().batch(1000),
    lambda tf: slices(tf, ["a", "", "a\0", "a", "", "b" * 70_000, "b" * 70_000]).unique(),
    lambda tf: slices(tf, {"a": [1, 1, 2]}).unique(),
    lambda tf: slices(tf, [[1, 2], [2, 1], [1, 2]]).unique(),
    lambda tf: numbers(tf, 0).unique(),
    lambda tf: slices(tf, [1, 1, 1, 1, 2]).window(3).flat_map(lambda w: w.unique()),
    lambda tf: numbers(tf, 2).repeat(2).apply(tf.data.experimental.unique()),
)
def test_stages(case):
    assert_same_dataset(case(feedline), on_tensorflow(case))


@each(
    (lambda tf: numbers(tf).scan(ZERO, lambda s, x: s + x), "scan", "pair"),
    (lambda tf: numbers(tf).scan(0, lambda s, x: (x, x)), "scan", "int32 becomes int64"),
    (lambda tf: numbers(tf).scan(ZERO, 3), "scan", "function"),
    (lambda tf: numbers(tf).scan(object(), running_sum), "initial_state"),
    (lambda tf: numbers(tf).take_while(lambda x: x), "take_while", "bool"),
    (lambda tf: numbers(tf).batch(2).take_while(lambda x: x < 3), "take_while", "scalar"),
    (lambda tf: slices(tf, [1.5]).unique(), "unique", "float32"),
    (lambda tf: list(numbers(tf).enumerate().unique()), "unique", "one tensor"),
)
def test_refused_stages(case):
    check_refused(*case)


def test_states_of_scan_where_tensorflow_is_no_guide():
    def listed(dataset):
        return [x.numpy().tolist() for x in dataset]

    assert listed(numbers(feedline, 2).scan((), lambda s, x: (s, x))) == [0, 1]
    delayed = rows(feedline).scan(feedline.ragged.constant([[9]], "int64"), lambda s, x: (x, s))
    assert [x.to_list() for x in delayed] == [[[9]], [[], [0]], [[0, 1], []]]
    with pytest.raises(TypeError, match=r"scan.*structure"):
        numbers(feedline).scan(ZERO, lambda s, x: ((s, s), x))


def clipped(x):
    if x > 4 and x % 2 == 1:
        return -x
    if x < 2:
        x = x * 0
    elif x > 5:
        x = x * 2
    return x + 10


def keeps(x):
    return not (x < 1 or x == 4) and x != 6


def resets(total, x):
    if total > 4:
        total = total * 0
    return total + x, total


def halves(x):
    if x % 2 == 0:
        return {"pair": [x, x + 1], "name": "even"}
    return {"pair": [x, -x], "name": "odd"}


@pytest.mark.parametrize(
    "case",
    [
        lambda tf: numbers(tf).map(clipped),
        lambda tf: numbers(tf).map(halves),
        lambda tf: numbers(tf).filter(keeps),
        lambda tf: numbers(tf).scan(ZERO, resets),
    ],
)
def test_python_branches_against_autograph(case):
    assert_same_dataset(case(feedline), case(tensorflow))


def count_to(tf, n, **arguments):
    return tf.while_loop(lambda i, s: i < n, lambda i, s: (i + 1, s + i), (0, 0), **arguments)


def grow(tf, x):
    invariants = [tf.TensorShape([None, 4])]
    body = lambda y: [tf.concat([y, x], 0)]  # noqa: E731
    return tf.while_loop(lambda y: tf.reduce_sum(y) < 100, body, [x], invariants)[0]


def triangle(tf, n):
    body = lambda i, s: [i + 1, s + count_to(tf, i)[1]]  # noqa: E731
    return tf.while_loop(lambda i, _: i < n, body, [0, 0])[1]


@each(
    lambda tf, x, n: count_to(tf, n),
    lambda tf, x, n: count_to(tf, -n),
    lambda tf, x, n: count_to(tf, n, maximum_iterations=3),
    lambda tf, x, n: count_to(tf, 99, maximum_iterations=n),
    lambda tf, x, n: triangle(tf, n),
    lambda tf, x, n: grow(tf, x),
    lambda tf, x, n: tf.while_loop(lambda y: tf.reduce_max(y) > 1, lambda y: [y / 2], [x])[0],
    lambda tf, x, n: tf.while_loop(
        lambda i, d: i < n, lambda i, d: (i + 1, {"a": d["b"], "b": d["a"]}), (0, {"a": x, "b": -x})
    ),
    lambda tf, x, n: tf.map_fn(lambda row: row * x[0], x),
    lambda tf, x, n: tf.map_fn(lambda row: tf.map_fn(lambda y: y + row[0], row), x),
    lambda tf, x, n: tf.size(tf.map_fn(lambda row: row + 1, x[:0])),
    lambda tf, x, n: tf.map_fn(tf.argmax, x, fn_output_signature=tf.int64),
    lambda tf, x, n: tf.map_fn(lambda p: p[0] - p[1], (x, x[:, 0]), fn_output_signature=x.dtype),
    lambda tf, x, n: tf.map_fn(lambda i: (i, {"row": x[i]}), tf.range(3), (tf.int32, {"row": x.dtype})),
    lambda tf, x, n: tf.map_fn(lambda i: count_to(tf, i)[1], tf.range(n)),
    lambda tf, x, n: tf.case([(n < 3, lambda: x), (x[0, 0] > 2, lambda: -x)], lambda: x * 2),
    lambda tf, x, n: tf.case([(n > 3, lambda: x), (n < 0, lambda: -x)], exclusive=True),
    lambda tf, x, n: tf.case([(n > 3, lambda: (x, n))], lambda: (-x, -n), strict=True),
    lambda tf, x, n: tuple(tf.switch_case(i - n, [lambda: x, lambda: -x, lambda: x * 2]) for i in range(4, 9)),
    lambda tf, x, n: tuple(tf.switch_case(i - n, {1: lambda: x, 0: lambda: -x}, lambda: x * 2) for i in range(4, 8)),
)  # fmt: skip
def test_loops_and_cases(case):
    check_op(case, MATRIX, np.int32(5), blurs=(STATIC, UNKNOWN_DIMS))


def test_map_fn_takes_ragged_rows():
    def case(tf):
        sums = lambda x: tf.map_fn(tf.reduce_sum, x, fn_output_signature=tf.int64)  # noqa: E731
        return rows(tf).map(sums)

    assert_same_dataset(case(feedline), on_tensorflow(case))


def filled(tf, x, n, **arguments):
    array = tf.TensorArray(x.dtype, **arguments)
    body = lambda i, items: (i + 1, items.write(i, x[i % 3] * 2))  # noqa: E731
    return tf.while_loop(lambda i, _: i < n, body, (0, array))[1]


@each(
    lambda tf, x: filled(tf, x, 4, size=4).stack(),
    lambda tf, x: filled(tf, x, 2, size=0, dynamic_size=True).concat(),
    lambda tf, x: filled(tf, x, 2, size=3, element_shape=[4]).stack(),
    lambda tf, x: tf.TensorArray(x.dtype, 3).unstack(x).gather([2, 0]),
    lambda tf, x: tf.TensorArray(x.dtype, 3).unstack(x).read(1),
    lambda tf, x: tf.TensorArray(x.dtype, 3).scatter([2, 0, 1], x).stack(),
    lambda tf, x: tf.TensorArray(x.dtype, 2, infer_shape=False).split(x, [1, 2]).read(1),
    lambda tf, x: tf.TensorArray(x.dtype, 0, dynamic_size=True).write(2, x).size(),
    lambda tf, x: tf.TensorArray(x.dtype, 0, element_shape=[4]).stack(),
)
def test_tensor_arrays(case):
    check_op(case, MATRIX, blurs=(STATIC,))


def test_a_tensor_array_of_traced_length_runs_as_python():
    def case(tf):
        def stacked(n):
            return filled(tf, tf.constant(MATRIX), n, size=0, dynamic_size=True).stack()

        return slices(tf, [2, 1, 4]).map(stacked)

    with pytest.warns(feedline.errors.SlowPathWarning, match="TensorArray"):
        ours = case(feedline)
    assert_same(list(ours), list(on_tensorflow(case)))


@each(
    lambda tf: tf.while_loop(lambda i: i < 3, lambda i: [i + 1], [0]),
    lambda tf: tf.while_loop(lambda x, y: x < 3, lambda x, y: Pair(y, x + y), Pair(*tf.range(2))),
)
def test_what_a_loop_returns(case):
    def as_tensors(tf):
        return tf.nest.map_structure(tf.convert_to_tensor, case(tf))

    check(as_tensors)


def traced(tf, function):
    return list(slices(tf, [2]).map(function))


@each(
    (lambda tf: traced(tf, lambda n: tf.while_loop(lambda i: i < n, lambda i: (i, i), [0])), "next variables"),
    (lambda tf: traced(tf, lambda n: tf.while_loop(lambda i: i < n, lambda i: [i / 2], [0])), "int32", "float64"),
    (lambda tf: traced(tf, lambda n: tf.while_loop(lambda i: i < [n, n], lambda i: [i], [0])), "one bool"),
    (lambda tf: traced(tf, lambda n: count_to(tf, n, maximum_iterations=[1])), "scalar"),
    (lambda tf: tf.while_loop(lambda: True, list, []), "loop_vars"),
    (lambda tf: tf.while_loop(True, lambda i: i, [0]), "functions"),
    (lambda tf: traced(tf, lambda n: tf.map_fn(abs, n)), "rows"),
    (lambda tf: traced(tf, lambda n: tf.map_fn(tf.range, tf.range(n))), "row 1", "shape"),
    (lambda tf: traced(tf, lambda n: tf.map_fn(abs, tf.range(n), tf.float32)), "float32"),
    (lambda tf: traced(tf, lambda n: tf.case([(n > 0, lambda: n), (n > 1, lambda: n)], lambda: n, True)), "more than one"),
    (lambda tf: traced(tf, lambda n: tf.case([(n < 0, lambda: n), (n > 5, lambda: n)])), "no predicate"),
    (lambda tf: traced(tf, lambda n: tf.case([(n, lambda: n)], lambda: n)), "bool"),
    (lambda tf: traced(tf, lambda n: tf.switch_case(n, {0: lambda: n, 2: lambda: n})), "indices"),
    (lambda tf: traced(tf, lambda n: tf.switch_case(n, [lambda: n, lambda: 1.5])), "dtypes"),
    (lambda tf: tf.TensorArray(tf.int32, 1).write(1, 5), "item 1 of 1"),
    (lambda tf: tf.TensorArray(tf.int32, 1).read(1), "item 1 of 1"),
    (lambda tf: tf.TensorArray(tf.int32, 1).write(0, tf.constant(1.5)), "float32"),
    (lambda tf: tf.TensorArray(tf.int32, 2).write(0, [1]).write(1, [1, 2]), "shape"),
)  # fmt: skip
def test_refused_ops(case):
    check_refused(*case)
