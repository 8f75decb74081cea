"""Asserts in pipelines: when they run, and that nothing drops them."""

import numpy as np
import pytest

import feedline as tf

NUMBERS = tf.data.Dataset.range(5)


def checked(x):
    with tf.name_scope("check"), tf.control_dependencies([tf.assert_less(x, 3, "too big")]):
        return tf.identity(x)


def then(result):
    """A function that checks its argument, and whose result does not depend on that."""
    return lambda x: (checked(x), result())[1]


@pytest.mark.parametrize(
    "build",
    [
        lambda: NUMBERS.map(checked),
        lambda: NUMBERS.map(lambda x: (checked(x), x)).map(lambda _, x: x),
        lambda: NUMBERS.map(then(lambda: 1)),
        lambda: NUMBERS.filter(then(lambda: True)),
        lambda: NUMBERS.flat_map(then(lambda: tf.data.Dataset.range(1))),
        lambda: NUMBERS.map(lambda x: (tf.cond(x > 0, lambda: checked(x), lambda: x), 1)[1]),
    ],
)
def test_an_assert_fails_its_own_elements(build):
    iterator = iter(build())
    for _ in range(3):
        next(iterator)
    with pytest.raises(ValueError, match="too big: expected x < y, but x = 3 and y = 3"):
        next(iterator)
    assert len(list(build().ignore_errors())) == 3


def test_an_assert_comes_before_the_op_that_it_guards():
    dataset = NUMBERS.map(lambda x: tf.gather([5, 6, 7], checked(x)) * 2)
    with pytest.raises(ValueError, match="too big"):
        list(dataset)


def test_a_false_constant_fails_only_where_its_branch_is_taken():
    def refuse():
        tf.Assert(False, ["unreachable"])
        return tf.constant(0, tf.int64)

    dataset = NUMBERS.map(lambda x: tf.cond(x < 4, lambda: x, refuse))
    assert list(dataset.take(4).as_numpy_iterator()) == [0, 1, 2, 3]
    with pytest.raises(ValueError, match="unreachable"):
        list(dataset)


def test_what_tracing_knows_is_checked_then():
    rows = tf.data.Dataset.from_tensor_slices(np.zeros((2, 3, 4)))

    def having(*pattern):
        return lambda x: (tf.debugging.assert_shapes([(x, pattern)]), x)[1]

    assert "assert" not in rows.map(having("N", 4)).explain()
    with pytest.raises(ValueError, match="size = 4 and y = 5"):
        rows.map(having("N", 5))
    with pytest.raises(ValueError, match=r"expected rank 2, but shape = \(None, 3, 4\)"):
        rows.batch(2).map(having("N", 4))


def test_a_message_may_be_a_tensor():
    dataset = tf.data.Dataset.from_tensors(("cat.png", -1))
    dataset = dataset.map(lambda name, x: (tf.debugging.assert_positive(x, name), x)[1])
    with pytest.raises(ValueError, match=r"cat\.png: expected x > 0"):
        list(dataset)
