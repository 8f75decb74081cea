"""Text lines and CSV, against TensorFlow."""

import gzip
import itertools
import random
import zlib

import numpy as np
import pytest
import tensorflow
from differential import TENSORFLOW_ERRORS, assert_same, check, check_op, check_refused, each

import feedline


@pytest.fixture
def save(tmp_path):
    numbers = itertools.count()

    def save(content):
        path = tmp_path / f"{next(numbers):03}.csv"
        path.write_bytes(content)
        return str(path)

    return save


def outcome(tf, compute):
    errors = feedline.errors.InvalidArgumentError if tf is feedline else TENSORFLOW_ERRORS
    try:
        return compute(tf)
    except errors:
        return "refused"


def check_either(compute, given):
    """Both give the same, or both refuse."""
    ours, theirs = outcome(feedline, compute), outcome(tensorflow, compute)
    assert repr(ours) == repr(theirs), given


def listed(dataset):
    return dataset.element_spec, list(dataset.as_numpy_iterator())


def jumbles(count, alphabet, longest):
    draw = random.Random(count)
    return [bytes(draw.choices(alphabet, k=draw.randint(0, longest))) for _ in range(count)]


def test_lines(save):
    paths = [save(text) for text in [*jumbles(150, b"ab\0\xe9\n\n\r", 8), b"80 x\n", b"x^2\n"]]
    check(lambda tf: listed(tf.data.TextLineDataset(paths)))
    check(lambda tf: listed(tf.data.TextLineDataset(paths, num_parallel_reads=3)))
    check(lambda tf: listed(tf.data.TextLineDataset(tf.data.Dataset.from_tensor_slices(paths))))


@pytest.mark.parametrize(("kind", "compress"), [("GZIP", gzip.compress), ("ZLIB", zlib.compress)])
def test_compressed_text(save, kind, compress):
    path = save(compress(b"a,1\r\n" * 3 + b"b,2"))
    check(lambda tf: listed(tf.data.TextLineDataset(path, kind, 10)))
    check(lambda tf: listed(tf.data.experimental.CsvDataset(path, ["", 0], kind, 10, True)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_marks_and_wide_encodings_give_what_tensorflow_gives_for_utf8(save, encoding):
    text = "né,n\r\n😀,1\r\n"
    paths = {feedline: save(text.encode(encoding)), tensorflow: save(text.encode())}
    check(lambda tf: listed(tf.data.TextLineDataset(paths[tf])))
    check(lambda tf: listed(tf.data.experimental.CsvDataset(paths[tf], ["", ""])))
    check(lambda tf: listed(tf.data.experimental.make_csv_dataset(paths[tf], 1, num_epochs=1)))


NUMBERS = [
    *["+1", " 1 ", "\t1\v", "1 2", "-0", "--1", "+-1", "++1", "- 1", "007", "1\0", " ", "1_0"],
    *["0x1F", "-0x1p3", "0x1.8", "0X1g", "0x", "0x-1", "1e3", "1.", ".5", ".", "1e", "1e+", "1f"],
    *["inf", "-Infinity", "+inf", "infx", "NaN", "nan(1)", "1e50", "-1e400", "1e-50", "1e-45"],
    *[str(sign * 2**bits + step) for sign in (1, -1) for bits in (31, 63) for step in (-1, 0)],
    *["1" * 40, "0." + "1" * 60, "0" * 40 + "1", "16777217", "1.00000005960464477539062501"],
]


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "float64"])
def test_numbers(dtype):
    for text in NUMBERS:
        check_either(lambda tf, x=text: tf.io.decode_csv(x, [np.zeros(0, dtype)])[0].numpy(), text)


@pytest.mark.parametrize("options", [{}, {"use_quote_delim": False}, {"select_cols": [0, 2]}])
def test_decode_csv_of_any_jumble(options):
    for record in jumbles(600, b'aaN,,,""\n\r', 7):

        def fields(tf, record=record):
            columns = tf.io.decode_csv(record, ["-", "+"], na_value="N", **options)
            return [column.numpy() for column in columns]

        check_either(fields, record)


@pytest.mark.parametrize(
    "options",
    [{}, {"use_quote_delim": False}, {"select_cols": [0, 2]}, {"exclude_cols": [1]}],
)
def test_csv_dataset_of_any_jumble(save, options):
    # TensorFlow goes on for ever after a quote that is open at the end of a file. This ends any.
    paths = [save(text + b'\nz"\n') for text in jumbles(600, b'aaaN,,,,""\n\r', 14)]

    def rows(tf):
        dataset = tf.data.experimental.CsvDataset(paths, ["-", "+"], na_value="N", **options)
        return list(dataset.ignore_errors().as_numpy_iterator())

    assert len(rows(feedline)) > 50
    check(rows)


def test_decode_csv_keeps_the_shape_of_its_records():
    def decode(tf, records):
        defaults = [[0], tf.constant([], tf.float64), "none", np.int64(7)]
        return tuple(tf.io.decode_csv(records, defaults, ";", na_value="?"))

    records = np.array([[b"1;2.5;a;4", b'?;3;"b;""c""";'], [b";-1;;8", b'"5";6;?;9']], object)
    check_op(decode, records)
    check_op(decode, records[:0, 0])


@each(
    (lambda tf: tf.io.decode_csv("1,2", [0]), "expected 1 fields", "found 2"),
    (lambda tf: tf.io.decode_csv(["1", "x"], [0]), "record 1", "int32", "'x'"),
    (lambda tf: tf.io.decode_csv("1,", [[], []]), "field 1", "missing"),
    (lambda tf: tf.io.decode_csv('a"b', [""]), "quote"),
    (lambda tf: tf.io.decode_csv("1", [[1, 2]]), "record_defaults[0]"),
    (lambda tf: tf.io.decode_csv("1", [[[1]]]), "record_defaults[0]"),
    (lambda tf: tf.io.decode_csv("1", [True]), "bool"),
    (lambda tf: tf.io.decode_csv("1", []), "record_defaults"),
    (lambda tf: tf.io.decode_csv(tf.constant(1), [0]), "int32"),
    (lambda tf: tf.io.decode_csv("1", [0], "::"), "field_delim"),
    (lambda tf: tf.io.decode_csv("1,2", [0, 0], select_cols=[1, 0]), "select_cols"),
    (lambda tf: tf.io.decode_csv("1,2", [0], select_cols=[0, 1]), "select_cols"),
    (
        lambda tf: tf.data.experimental.CsvDataset("f", [0], select_cols=[0], exclude_cols=[1]),
        "both",
    ),
    (lambda tf: tf.data.experimental.CsvDataset("f", [0], exclude_cols=[-1]), "exclude_cols"),
    (lambda tf: tf.data.experimental.CsvDataset("f", [0], "RAR"), "RAR"),
    (lambda tf: tf.data.experimental.make_csv_dataset("nothing*.csv", 1), "nothing*.csv"),
)
def test_refusals(case):
    check_refused(*case)


def test_csv_dataset_with_a_header_and_required_columns(save):
    paths = [save(b'"a\nb"\tc\td\n1\t2\tx\r3\t\ty'), save(b"a\tc\td")]

    def dataset(tf, files, second):
        defaults = [tf.int64, second, tf.string]
        return tf.data.experimental.CsvDataset(files, defaults, header=True, field_delim="\t")

    check(lambda tf: listed(dataset(tf, paths, [0.5]).batch(2)))
    check_refused(lambda tf: list(dataset(tf, paths, tf.int32)), "000.csv", "line 4", "field 1")
    check_refused(lambda tf: list(dataset(tf, save(b""), 0)), "header")


TABLE = b"""small,big,real,huge,text,none,odd
1,1,1,1,1,,1
-2,3000000000,2.5,1e39,"x,y",,nan
,?,,,?,?,2
4,5,6,7,8,,3
5,6,7,8,9,,4
"""


@pytest.mark.filterwarnings("ignore:overflow encountered in cast")  # TensorFlow's, for 1e39.
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"label_name": "real", "num_epochs": 2},
        {"num_epochs": None},
        {"select_columns": ["text", 0], "label_name": "small"},
        {"select_columns": [0, 2], "column_defaults": [-1, [9.0]]},
        {"column_names": list("abcdefg")},
        {"column_names": list("abcdefg"), "header": False},
        {"num_parallel_reads": 2, "num_rows_for_inference": None, "prefetch_buffer_size": 1},
        {"num_rows_for_inference": 1, "ignore_errors": True},
        {"num_rows_for_inference": 1, "ignore_errors": True, "num_parallel_reads": 2},
    ],
    ids=repr,
)
def test_make_csv_dataset(save, tmp_path, options):
    save(TABLE)
    save(TABLE.replace(b"4,5", b"40,50"))
    given = {"num_epochs": 1, "shuffle": False, "na_value": "?"} | options
    results = [
        listed(tf.data.experimental.make_csv_dataset(f"{tmp_path}/*.csv", 3, **given).take(9))
        for tf in (feedline, tensorflow)
    ]
    assert_same(*results)
    ours, theirs = (spec[0] if isinstance(spec, tuple) else spec for spec, _ in results)
    assert list(ours) == list(theirs)


def test_make_csv_dataset_shuffles_by_default(save):
    path = save(b"\n".join(b"%d" % n for n in range(-1, 100)))
    batches = feedline.data.experimental.make_csv_dataset(path, 100)
    first, second = (batch["-1"].tolist() for batch in batches.take(2).as_numpy_iterator())
    assert sorted(first) == sorted(second) == list(range(100))
    assert sorted(first) != first != second


@pytest.mark.parametrize(
    ("contents", "options", "word"),
    [
        ([b""], {}, "empty"),
        ([b"a,a\n1,2"], {}, "duplicates"),
        ([b"a,b\n1,2", b"b,a\n1,2"], {}, "001.csv"),
        ([b"a,b\n1,2\n3"], {}, "row 3"),
        ([b"a\n\xe9"], {}, "encoding"),
        ([b"a\n1"], {"header": False}, "column_names"),
        ([b"a\n1"], {"label_name": "b"}, "label_name"),
        ([b"a\n1"], {"select_columns": ["b"]}, "select_columns"),
        ([b"a\n1"], {"select_columns": ["a", 0]}, "duplicates"),
        ([b"a\n1"], {"select_columns": ["a"], "column_defaults": [0, 0]}, "column_defaults"),
    ],
)
def test_make_csv_dataset_refusals(save, contents, options, word):
    paths = [save(content) for content in contents]
    check_refused(lambda tf: tf.data.experimental.make_csv_dataset(paths, 1, **options), word)
