"""Ops on strings, and lookup tables."""

import itertools

import numpy as np
import pytest
import tensorflow
from differential import (
    DTYPES,
    STATIC,
    UNKNOWN_DIMS,
    assert_same,
    check,
    check_op,
    check_refused,
    each,
    sample,
)

import feedline

TEXTS = [
    *(b"", b" ", b"one", b"  two\twords \r\n", b"a,b,,c,", b"<><>x<>", b"\x0b1\x0c2\x1c3\x85\xa0"),
    *(
        "Größe ΟΔΟΣ İi ǅ ﬁ".encode(),
        "日本\u00a0語 😀\ufeff".encode(),
        b"\x01bad\xff\xe2\x82 \xed\xa0\x80",
    ),
]
GRID = np.array([[b"ab", b" Cde"], ["éèê".encode(), b"x y"], [b"123", b"ab"]], object)
KNOWN_RANK = (STATIC, UNKNOWN_DIMS)


def parts(result):
    """A ragged result as plain tensors."""
    return (result.values, result.row_splits) if hasattr(result, "row_splits") else result


@pytest.mark.parametrize("sep", [None, "", " ", ",", "<>"])
def test_split(sep):
    for text, maxsplit in itertools.product([*TEXTS, TEXTS, TEXTS[:0]], [-1, 0, 1, 2, -5]):
        check(
            lambda tf, text=text, maxsplit=maxsplit: parts(
                tf.strings.split(tf.constant(text, tf.string), sep, maxsplit)
            )
        )


@each(
    lambda tf, x: parts(tf.strings.split(x)),
    lambda tf, x: tf.strings.split(x[0], x[1]),
    lambda tf, x: parts(tf.strings.bytes_split(x)),
    lambda tf, x: tf.strings.bytes_split(x[3]),
    lambda tf, x: parts(tf.strings.unicode_split(x, "UTF-8")),
    lambda tf, x: tf.strings.unicode_split(x[7], "UTF-8"),
    lambda tf, x: parts(tf.strings.unicode_split(x, "UTF-8", "ignore")),
    lambda tf, x: parts(tf.strings.unicode_split(x, "UTF-8", replacement_char=63)),
    lambda tf, x: parts(tf.strings.unicode_decode(x, "UTF-8")),
    lambda tf, x: parts(tf.strings.unicode_decode(x, "utf8", "replace", 0, True)),
    lambda tf, x: parts(tf.strings.unicode_decode(x, "UTF-8", "ignore", 0, True)),
    lambda tf, x: tf.strings.ngrams(x, [2, 1], "_"),
    lambda tf, x: parts(tf.strings.ngrams(tf.strings.split(x), 3, pad_values=("<", ">"))),
    lambda tf, x: parts(tf.strings.ngrams(tf.strings.split(x), [2, 5], "", "#", 1, True)),
    lambda tf, x: parts(tf.strings.ngrams(tf.strings.split(x), 3, preserve_short_sequences=True)),
)
def test_rows_of_strings(case):
    check_op(case, np.array(TEXTS, object), blurs=KNOWN_RANK)


@each(
    lambda tf, x: (tf.strings.length(x), tf.strings.length(x, "UTF8_CHAR")),
    lambda tf, x: (tf.strings.lower(x), tf.strings.upper(x)),
    lambda tf, x: (tf.strings.lower(x, "utf-8"), tf.strings.upper(x, "utf-8")),
    lambda tf, x: tf.strings.strip(x),
    lambda tf, x: tf.strings.to_hash_bucket_fast(tf.strings.join([x] * 9), 1000003),
    lambda tf, x: tf.strings.to_hash_bucket_fast(x, 2**62),
    lambda tf, x: tf.strings.regex_replace(x, r"(\w)(\w)", r"\2\\\1"),
    lambda tf, x: tf.strings.regex_replace(x, r"[\s,]+|\p{Greek}", "_", replace_global=False),
    lambda tf, x: tf.strings.regex_replace(x, "", "-"),
    lambda tf, x: tf.strings.regex_full_match(x, r"(?i)\s*[A-Z\s]*"),
    lambda tf, x: tf.strings.substr(x, 0, 3, "UTF8_CHAR"),
    lambda tf, x: tf.strings.join([x, "+", x], separator=", "),
    lambda tf, x: tf.strings.reduce_join(x, separator="|"),
    lambda tf, x: ("<" + x + x, x == "one", x != x),
)
def test_each_string(case):
    check_op(case, np.array(TEXTS, object))
    check(lambda tf: case(tf, tf.constant([], tf.string)))


@each(
    lambda tf, x: tf.strings.substr(x, [0, -1], [2, 9]),
    lambda tf, x: tf.strings.substr(x[0, 0], [0, 1, 2], [1, -1, 0]),
    lambda tf, x: tf.strings.substr(x, -2, 1, "UTF8_CHAR"),
    lambda tf, x: tf.strings.substr(x, 2, -1, "UTF8_CHAR"),
    lambda tf, x: tf.strings.regex_full_match(x, x[0, 0]),
    lambda tf, x: tf.strings.regex_replace(x, x[0, 0], x[1, 1]),
    lambda tf, x: tf.strings.reduce_join(x, 0),
    lambda tf, x: tf.strings.reduce_join(x, -1, True, "-"),
    lambda tf, x: tf.strings.reduce_join(tf.stack([x, x[::-1]]), [0, 2], separator="-"),
    lambda tf, x: tf.strings.reduce_join(x, [1, 0], keepdims=True),
    lambda tf, x: tf.strings.reduce_join(x[:, :0], 1, separator="-"),
    lambda tf, x: tf.strings.join([x[0, 0], x[1, 1]]),
    lambda tf, x: tf.strings.ngrams(x, 2),
)
def test_matrices(case):
    check_op(case, GRID, blurs=KNOWN_RANK)


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint32", "uint64", "float32", "float64"])
def test_to_number(dtype):
    texts = [b"0", b" 12 ", b"007", b"2147483647"]
    texts += [] if dtype[0] == "u" else [b"-5", b"+3"]
    texts += [b"1e3", b"-.5", b"inf", b"0x10", b"0.1", b"1e-60"] if dtype[0] == "f" else []
    check_op(lambda tf, x: tf.strings.to_number(x, tf.as_dtype(dtype)), np.array(texts, object))


@pytest.mark.parametrize("dtype", DTYPES)
def test_as_string(dtype):
    values = sample(dtype, 2, 2)
    options = [{}, *({"width": 5, "fill": fill} for fill in ["", *" +-0#"])]
    if "float" in dtype:
        values = np.array([0, -1.5, 1 / 3, 6e4, 1e-7, np.inf, np.nan], values.dtype)
        options += [{"precision": 0}, {"scientific": True}, {"shortest": True, "precision": 3}]
    elif "int" in dtype:
        values = np.array([np.iinfo(dtype).min, 7, np.iinfo(dtype).max], dtype)
    for given in options:
        check(lambda tf, given=given: tf.as_string(values, **given))


@each(
    (lambda tf: tf.strings.split(1), "string"),
    (lambda tf: tf.strings.unicode_split(b"a\xff", "UTF-8", "strict"), "byte 1"),
    (lambda tf: tf.strings.unicode_decode("a", "UTF-8", "skip"), "errors"),
    (lambda tf: tf.strings.length("a", "WORD"), "unit"),
    (lambda tf: tf.strings.lower("a", "latin-1"), "encoding"),
    (lambda tf: tf.strings.substr("abc", 4, 1), "pos 4"),
    (lambda tf: tf.strings.substr("aé", -3, 1, "UTF8_CHAR"), "pos -3"),
    (lambda tf: tf.strings.regex_replace("a", "(?<=a)", ""), "RE2"),
    (lambda tf: tf.strings.to_number(["1", "1.5"], tf.int32), "'1.5'"),
    (lambda tf: tf.strings.to_number("2147483648", tf.int32), "int32"),
    (lambda tf: tf.strings.to_number(""), "''"),
    (lambda tf: tf.strings.to_number("1", tf.uint8), "uint8"),
    (lambda tf: tf.strings.join([["a", "b"], ["c"]]), "shapes"),
    (lambda tf: tf.strings.reduce_join([["a"]], [0, 0]), "twice"),
    (lambda tf: tf.strings.to_hash_bucket_fast("a", 0), "num_buckets"),
    (lambda tf: tf.strings.ngrams(["a"], 0), "ngram_width"),
    (lambda tf: tf.as_string(1, precision=2), "precision"),
    (lambda tf: tf.as_string(1, width=3, fill="x"), "fill"),
    (
        lambda tf: table(tf, ["a", "b", "a"], [1, 2, 3]),
        "'a' has different values in entries 1 and 3",
    ),
    (lambda tf: table(tf, ["a", "b"], [1]), "one length"),
    (lambda tf: table(tf, ["a"], [1], [0, 0]), "scalar"),
    (lambda tf: table(tf, ["a"], [1]).lookup(tf.constant(1)), "keys are string"),
    (lambda tf: vocabulary(tf, ["a"], 0), "num_oov_buckets"),
)
def test_refused(case):
    check_refused(*case)


def table(tf, keys, values, default=-1):
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)


def vocabulary(tf, keys, buckets):
    ids = tf.range(len(keys), dtype=tf.int64)
    return tf.lookup.StaticVocabularyTable(tf.lookup.KeyValueTensorInitializer(keys, ids), buckets)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("string", value) for value in ("int32", "int64", "float32", "bool", "string")),
        *(("int64", value) for value in ("int64", "float64", "string")),
        ("int32", "string"),
    ],
)
def test_static_hash_table(key, value):
    keys, values = sample(key, 4), sample(value, 5)
    # A key may come twice with one value.
    entries = np.append(keys, keys[:1]), np.append(values[:4], values[:1])
    tables = {tf: table(tf, *entries, values[4]) for tf in (feedline, tensorflow)}
    check_op(lambda tf, x: tables[tf].lookup(x), sample(key, 3, 3))
    check(lambda tf: (tables[tf].size(), tables[tf][tf.constant(keys[1])]))
    assert_same(
        tables[feedline].export(), (tensorflow.constant(keys), tensorflow.constant(values[:4]))
    )


@pytest.mark.parametrize("key", ["string", "int64"])
def test_static_vocabulary_table(key):
    tables = {tf: vocabulary(tf, sample(key, 3), 1000) for tf in (feedline, tensorflow)}
    check_op(lambda tf, x: tables[tf].lookup(x), sample(key, 2, 4))
    check(lambda tf: tables[tf].size())


def test_a_vocabulary_of_buckets_alone():
    check(lambda tf: tf.lookup.StaticVocabularyTable(None, 97).lookup(tf.constant(TEXTS)))


def test_ragged_and_sparse_keys():
    def case(tf):
        ids = table(tf, ["one", "two"], [1, 2])
        words = tf.strings.split(TEXTS)
        sparse = ids.lookup(words.to_sparse())
        return parts(ids.lookup(words)), sparse.indices, sparse.values, sparse.dense_shape

    check(case)


@each(
    (lambda tf: (tf.string, -2, tf.int64, -1), ["b,5,0.5", "b"]),
    (lambda tf: (tf.string, 0, tf.int64, -1, 2, ",", None, 10), ["a", "b", "c c"]),
    (lambda tf: (tf.int64, -1, tf.string, -2), np.arange(4)),
    (lambda tf: (tf.int64, 1, tf.string, 0, None, ","), np.arange(8)),
    (lambda tf: (tf.string, 0, tf.float32, 2, None, ","), ["c c", "a", "d"]),
    (lambda tf: (tf.string, 0, tf.int32, 1, None, ","), ["c c", "a", "d"]),
)
def test_text_file_initializer(case, tmp_path):
    arguments, keys = case
    (path := tmp_path / "words.txt").write_bytes(b"a,7,1\r\nb,5,0.5\nc c,3,-2")

    def look_up(tf):
        initializer = tf.lookup.TextFileInitializer(str(path), *arguments(tf))
        words = tf.lookup.StaticHashTable(initializer, tf.zeros([], initializer.value_dtype))
        return words.lookup(tf.constant(keys)), words.size()

    check(look_up)
