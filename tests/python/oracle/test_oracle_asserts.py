"""Each check passes and fails where TensorFlow's does, run at once and traced."""

import numpy as np
import pytest
import tensorflow
from differential import (
    STATIC,
    TENSORFLOW_ERRORS,
    UNKNOWN_DIMS,
    UNKNOWN_RANK,
    each,
    eagerly,
    mapped,
    with_rewrites,
)

import feedline

NAN = float("nan")


@each(
    (
        lambda tf, x: tf.assert_equal(x, [1, 2], "m"),
        [1, 2],
        [1, 3],
        "m: expected x == y, but x = 3",
    ),
    (lambda tf, x: tf.assert_equal(x, "a"), b"a", b"\xff", r'x = "\xff" and y = "a"'),
    (lambda tf, x: tf.assert_less(x, 3), [[1], [2]], [[1], [3]], "at [1, 0]", "1 of 2"),
    (lambda tf, x: tf.assert_greater(2.0, x), 1.0, NAN, "x = 2 and y = nan"),
    (lambda tf, x: tf.debugging.assert_none_equal(x, 0, 1, "m"), [1, 2], [0, 0], "x = [0, ...]"),
    (lambda tf, x: tf.debugging.assert_less_equal(x, 1), 1, 2, "x <= y"),
    (lambda tf, x: tf.debugging.assert_greater_equal(x, 1), 1, 0, "x >= y"),
    (lambda tf, x: tf.debugging.assert_positive(x), [], [0.0], "x > 0"),
    (lambda tf, x: tf.debugging.assert_negative(x), -1, 0, "x < 0"),
    (lambda tf, x: tf.debugging.assert_non_negative(x), 0, -1, "x >= 0", "x = -1"),
    (lambda tf, x: tf.debugging.assert_non_positive(x), 0, 1, "x <= 0"),
    (
        lambda tf, x: tf.debugging.assert_near(x, 1.0),
        1.000001,
        1.00001,
        "|y|",
    ),
    (lambda tf, x: tf.debugging.assert_near(x, x * 0 + 9, 0.1, 0.2), 8.0, 7.8, "0.2 + 0.1 *"),
    (lambda tf, x: tf.debugging.check_numerics(x, "m"), [1.0], [NAN], "m: expected no NaN"),
    (lambda tf, x: tf.debugging.assert_all_finite(x, "m"), 1.0, -np.inf, "x = -inf"),
    (lambda tf, x: tf.Assert(x[0] > 0, ["got", x], 2), [1], [0, 1, 2], "false: got [0, 1, ...]"),
    (lambda tf, x: tf.assert_rank(x, 1, "m"), [1], [[1]], "m: expected rank 1, but shape ="),
    (lambda tf, x: tf.assert_rank([1], x), 1, 2, "rank", "shape = [1]"),
    (lambda tf, x: tf.debugging.assert_rank_at_least(x, 1), [[1]], 1, "rank 1 or more"),
    (lambda tf, x: tf.debugging.assert_rank_in(x, (0, 2)), [[1]], [1], "rank 0 or 2"),
    (lambda tf, x: tf.debugging.assert_scalar(x), 1, [1], "rank 0"),
    (lambda tf, x: tf.debugging.assert_type(x, tf.int32), 1, 1.0, "int32", "float32"),
    (lambda tf, x: tf.debugging.assert_integer(x), np.uint8(1), True, "integers", "bool"),
    (lambda tf, x: tf.debugging.assert_shapes([(x, "NN")]), [[1]], [[1, 2]], "size = 2", "N"),
    (lambda tf, x: tf.debugging.assert_shapes([(x, (None, 2))]), [[1, 2]], [1, 2], "rank 2"),
    (lambda tf, x: tf.debugging.assert_shapes([(x, (..., 2))]), [[1, 2]], [[1]], "size = 1"),
    (lambda tf, x: tf.debugging.assert_shapes([(x, ()), (x, None)]), [1], [1, 2], "size = 2"),
    (lambda tf, x: tf.debugging.assert_shapes([([1], "N"), (x, "*N")]), 1, [1, 2], "tensor 1"),
    (lambda tf, x: tf.debugging.assert_shapes([(x, ".2")], ["d"]), [[1, 2]], [[1]], "false: d"),
)
def test_passes_and_fails(case):
    function, good, bad, *words = case
    good, bad = (tensorflow.constant(x).numpy() for x in (good, bad))
    good, bad = (np.array(x, object if isinstance(x, bytes) else None) for x in (good, bad))
    eagerly(tensorflow, function, [good])
    with pytest.raises(TENSORFLOW_ERRORS):
        eagerly(tensorflow, function, [bad])

    def unused(tf, x):
        function(tf, x)
        return 0

    def traced(blur, optimize):
        return lambda x: list(with_rewrites(mapped(unused, [(x,)], blur).batch(1), optimize))

    blurs = (STATIC, UNKNOWN_DIMS, UNKNOWN_RANK)
    runs = [traced(blur, optimize) for blur in blurs for optimize in (True, False)]
    for run in [lambda x: eagerly(feedline, function, [x]), *runs]:
        run(good)
        with pytest.raises(feedline.errors.InvalidArgumentError) as caught:
            run(bad)
        assert [word for word in words if word not in str(caught.value)] == []


def outcome(function, *arguments):
    try:
        return getattr(function(*arguments), "name", None)
    except (TypeError, ValueError) as error:
        return TypeError if isinstance(error, TypeError) else ValueError


@pytest.mark.parametrize("wanted", [None, "float64", "int32"])
@pytest.mark.parametrize(
    "dtypes", [[], [None], ["float64", None, "float64"], ["float32", "float64"], ["int32"]]
)
def test_same_float_dtype(dtypes, wanted):
    def check(tf):
        tensors = [name and tf.zeros([], name) for name in dtypes]
        return tf.debugging.assert_same_float_dtype(tensors, wanted and tf.as_dtype(wanted))

    assert outcome(check, feedline) == outcome(check, tensorflow)


def test_proper_iterable():
    def outcomes(tf):
        values = [[1], (), {}, iter([]), "a", b"a", 1, np.ones(2), tf.ones([2])]
        values.append(tf.SparseTensor([[0]], [1], [2]))
        return [outcome(tf.debugging.assert_proper_iterable, each) for each in values]

    assert outcomes(feedline) == outcomes(tensorflow) == [None] * 4 + [TypeError] * 6
