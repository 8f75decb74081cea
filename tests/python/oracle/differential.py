"""Runs one function on both libraries, and compares what comes out."""

import linecache
import re
from collections.abc import Mapping

import numpy as np
import pytest
import tensorflow

import feedline

tensorflow.config.set_visible_devices([], "GPU")

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
DTYPES = ["bool", *INTEGERS, *FLOATS, "string"]

# A few units in the last place.
_TOLERANCE = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 1e-6, "float64": 1e-14}
# TensorFlow lets some bad arguments run into an assertion, or a missing attribute.
TENSORFLOW_ERRORS = (
    tensorflow.errors.OpError,
    TypeError,
    ValueError,
    AssertionError,
    AttributeError,
)


def source_of(function):
    """Names a case by the line that defines it."""
    code = function.__code__
    line = linecache.getline(code.co_filename, code.co_firstlineno)
    return re.sub(r"^.*?lambda tf[\w, ]*: ", "", line.strip()).rstrip(",")


def each(*cases):
    """Gives the test a `case` for each function, or tuple that starts with one."""
    names = [source_of(case[0] if isinstance(case, tuple) else case) for case in cases]
    return pytest.mark.parametrize("case", cases, ids=names)


def array(values, dtype):
    if dtype == "string":
        return np.frompyfunc(lambda value: b"s%d" % value, 1, 1)(np.array(values, int))
    return np.array(values).astype(tensorflow.as_dtype(dtype).as_numpy_dtype)


def sample(dtype, *shape):
    """Small positive values in no order, with repeats. For bool, some are false."""
    values = (np.arange(int(np.prod(shape))) * 5 % 7).reshape(shape)
    if dtype == "string" and not shape:
        return np.array(b"s", object)
    return array(values % 2 if dtype == "bool" else values + 1, dtype)


def leaf_pairs(ours, theirs):
    """The matching leaves of two nests, which must have containers of the same kinds."""
    if isinstance(theirs, Mapping):
        assert isinstance(ours, Mapping)
        assert set(ours) == set(theirs)
        return [pair for key in theirs for pair in leaf_pairs(ours[key], theirs[key])]
    if isinstance(theirs, (list, tuple)):
        assert type(ours) is type(theirs)
        assert len(ours) == len(theirs)
        return [pair for a, b in zip(ours, theirs, strict=True) for pair in leaf_pairs(a, b)]
    return [(ours, theirs)]


def assert_same(ours, theirs, *, exact=True):
    """Compares nests of tensors, arrays, dtypes, shapes, specs and plain values."""
    for a, b in leaf_pairs(ours, theirs):
        if isinstance(b, tensorflow.Tensor):
            assert isinstance(a, feedline.Tensor)
            assert a.dtype.name == b.dtype.name
            a, b = a.numpy(), b.numpy()
        if isinstance(b, (np.ndarray, np.generic)):
            assert type(a) is type(b)
            _assert_same_array(np.asarray(a), np.asarray(b), exact)
        else:
            assert _plain(a) == _plain(b)


def _plain(value):
    for tf in (feedline, tensorflow):
        if isinstance(value, tf.DType):
            return "dtype", value.name
        if isinstance(value, tf.TensorShape):
            return "shape", None if value.rank is None else value.as_list()
        if isinstance(value, tf.TensorSpec):
            return _plain(value.dtype), _plain(value.shape)
    return type(value), value


def _assert_same_array(ours, theirs, exact):
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    tolerance = _TOLERANCE.get(theirs.dtype.name)
    if tolerance is None:
        assert ours.tolist() == theirs.tolist()
    else:
        rtol = 0 if exact else tolerance
        np.testing.assert_allclose(ours.astype(float), theirs.astype(float), rtol=rtol)


def assert_knows_as_much(ours, theirs):
    """Feedline may know more of a static shape than TensorFlow, but nothing less or other."""
    for a, b in leaf_pairs(ours, theirs):
        if not hasattr(b, "shape"):  # None, or TensorFlow's spec for it.
            assert a is None
            continue
        assert a.dtype.name == b.dtype.name
        if b.shape.rank is not None:
            assert a.shape.rank == b.shape.rank, f"{a.shape} for {b.shape}"
            known = [x if y is not None else None for x, y in zip(a.shape, b.shape, strict=True)]
            assert known == b.shape.as_list(), f"{a.shape} for {b.shape}"


def on_tensorflow(case):
    """AutoGraph would take most of the time, and no case needs it."""
    return tensorflow.autograph.experimental.do_not_convert(case)(tensorflow)


def check(case, *, exact=True):
    theirs = on_tensorflow(case)
    assert_same(case(feedline), theirs, exact=exact)


def check_refused(case, *words):
    """Both raise, and Feedline's message has each of `words`."""
    with pytest.raises(TENSORFLOW_ERRORS):
        on_tensorflow(case)
    with pytest.raises(feedline.errors.OpError) as caught:
        case(feedline)
    for word in words:
        assert word in str(caught.value)


def with_rewrites(dataset, optimize):
    options = feedline.data.Options()
    options.optimize = optimize
    return dataset.with_options(options)


def eagerly(tf, function, inputs):
    return function(tf, *map(tf.constant, inputs))


STATIC, UNKNOWN_DIMS, UNKNOWN_RANK = list, lambda shape: [None] * len(shape), lambda _: None


def mapped(function, rows, blur):
    """Feedline's map over `rows`, of whose shapes tracing knows `blur(shape)`."""
    specs = tuple(feedline.TensorSpec(blur(x.shape), x.dtype) for x in rows[0])
    if blur is STATIC:
        source = feedline.data.Dataset.from_tensor_slices(
            tuple(map(np.stack, zip(*rows, strict=True)))
        )
    else:
        source = feedline.data.Dataset.from_generator(lambda: rows, output_signature=specs)
    return source.map(lambda *inputs: function(feedline, *inputs))


def _traced_by_tensorflow(function, inputs, blur):
    specs = [tensorflow.TensorSpec(blur(x.shape), tensorflow.constant(x).dtype) for x in inputs]
    traced = tensorflow.function(lambda *inputs: function(tensorflow, *inputs), autograph=False)
    return traced.get_concrete_function(*specs).structured_outputs


def check_op(function, *inputs, exact=True, blurs=(STATIC, UNKNOWN_DIMS, UNKNOWN_RANK)):
    """Compares `function(tf, *tensors)` run at once, traced, and traced and batched."""
    inputs = [np.asarray(x) for x in inputs]
    rows = [(np.roll(inputs[0], shift), *inputs[1:]) for shift in range(3)]
    expected = [eagerly(tensorflow, function, row) for row in rows]
    assert_same(eagerly(feedline, function, rows[0]), expected[0], exact=exact)
    shapes = {str([x.shape for x in tensorflow.nest.flatten(result)]) for result in expected}
    for blur in blurs:
        dataset = mapped(function, rows, blur)
        assert_knows_as_much(dataset.element_spec, _traced_by_tensorflow(function, inputs, blur))
        assert_same(list(dataset), expected, exact=exact)
        if len(shapes) == 1:
            batch = tensorflow.nest.map_structure(lambda *xs: tensorflow.stack(xs), *expected)
            for optimize in (True, False):
                assert_same(list(with_rewrites(dataset.batch(3), optimize)), [batch], exact=exact)
