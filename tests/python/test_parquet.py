"""`datasets.parquet` gives the values that pyarrow wrote."""

import datetime
import decimal
import errno
import io
import math
import pickle
import threading

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import feedline as tf
from feedline import _file_systems
from feedline.datasets import _row_groups


def plain(value):
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    return value.tolist() if isinstance(value, (np.ndarray, np.generic)) else value


def rows_of(dataset):
    return [plain(row) for row in dataset.as_numpy_iterator()]


@pytest.fixture
def save(tmp_path):
    def save(columns, name="data.parquet", row_group_size=2, **options):
        pq.write_table(pa.table(columns), tmp_path / name, row_group_size, **options)
        return tmp_path / name

    return save


@pytest.fixture
def column(save):
    def column(values, kind=None, **options):
        array = values if isinstance(values, pa.Array) else pa.array(values, kind)
        return [row["x"] for row in rows_of(tf.datasets.parquet(save({"x": array}), **options))]

    return column


def test_every_plain_type(save):
    rng = np.random.default_rng(0)
    names = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    arrays = {x: rng.integers(np.iinfo(x).min, np.iinfo(x).max, 50, x) for x in names}
    arrays |= {x: rng.normal(size=50).astype(x) for x in ("float16", "float32", "float64")}
    arrays["bool"] = rng.random(50) < 0.5
    dataset = tf.datasets.parquet(save(arrays, row_group_size=11))
    assert len(dataset) == 50
    for name, values in next(dataset.batch(50).as_numpy_iterator()).items():
        np.testing.assert_array_equal(values, arrays[name], strict=True)


@pytest.mark.parametrize(
    "kind",
    [
        *(pa.string(), pa.large_string(), pa.string_view()),
        *(pa.binary(), pa.large_binary(), pa.binary_view()),
        pa.dictionary(pa.int8(), pa.string()),
    ],
    ids=str,
)
def test_text(column, kind):
    assert column(["é", "", None, "x" * 99, "é"], kind) == [
        text.encode() for text in ("é", "", "", "x" * 99, "é")
    ]


def test_other_types(column):
    assert column([b"ab", b"cd", b"ef"], pa.binary(2)) == [b"ab", b"cd", b"ef"]
    assert column([datetime.date(1970, 1, 3)]) == [2]
    assert column([datetime.datetime(1970, 1, 1, 0, 0, 2)], pa.timestamp("ms")) == [2000]
    assert column([decimal.Decimal("12345678901234567890.10")]) == [b"12345678901234567890.10"]
    assert column([None, None]) == [b"", b""]
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(12).reshape(3, 2, 2))
    assert column(tensors) == np.arange(12).reshape(3, 4).tolist()


def test_lists(column, save):
    rows = [[1, 2], [], [3], [4, 5, 6], [7]]
    assert column(rows) == column(rows, pa.large_list(pa.int8())) == rows
    grids = [[[True, False]], [], [[False] * 9, [True] * 9], [[], []]]
    assert column(grids) == grids
    pairs = pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.float32(), 2))
    dataset = tf.datasets.parquet(save({"x": pairs}))
    assert dataset.element_spec == {"x": tf.TensorSpec([2], tf.float32)}
    assert rows_of(dataset.batch(3)) == [{"x": pairs.to_pylist()}]
    with pytest.raises(tf.errors.InvalidArgumentError, match="'x' holds lists of 1 and of 2"):
        column([[[1], [1, 2]]])


def test_structs_and_maps(column):
    rows = [{"b": {"c": 1}, "a": [b"p"]}, {"b": {"c": 2}, "a": []}, {"b": {"c": 3}, "a": [b"q"]}]
    assert column(rows) == rows
    assert column(rows, columns="x.b") == [{"b": row["b"]} for row in rows]
    chats = [[{"n": 1, "s": b"a"}, {"n": 2, "s": b"b"}], []]
    assert column(chats) == [{"n": [1, 2], "s": [b"a", b"b"]}, {"n": [], "s": []}]
    counts, kind = [[("a", 1), ("b", 2)]], pa.map_(pa.string(), pa.int32())
    assert column(counts, kind) == [{"key": [b"a", b"b"], "value": [1, 2]}]
    assert column(counts, kind, columns="x.value") == [{"value": [1, 2]}]


def test_nulls(column, save):
    assert math.isnan(column([1.0, None])[1])
    assert column([[1], None, [None, 2]], defaults={"x": -1}) == [[1], [], [-1, 2]]
    required = pa.struct([pa.field("n", pa.int64(), nullable=False)])
    assert column([{"n": 1}, None], required, defaults={"x.n": -1}) == [{"n": 1}, {"n": -1}]
    dataset = tf.datasets.parquet(save({"x": [0, 1, 2, None, 4]}))
    with pytest.raises(
        tf.errors.InvalidArgumentError, match=r"'x' is null.*row 3 of '.*data.parquet'"
    ):
        list(dataset)
    assert [row["x"] for row in rows_of(dataset.ignore_errors())] == [0, 1, 2, 4]


def test_files_must_agree_on_what_is_read(save):
    first, empty = save({"a": [1], "b": [2]}), save({"a": pa.array([], pa.int64())}, "empty")
    second = save({"b": ["x"], "a": [3]}, "other")
    with pytest.raises(
        tf.errors.InvalidArgumentError, match=r"'b' is int64 in .* string in .*other"
    ):
        tf.datasets.parquet([first, second])
    assert rows_of(tf.datasets.parquet([first, empty, second], columns="a")) == [{"a": 1}, {"a": 3}]
    assert rows_of(tf.datasets.parquet(empty)) == []
    with pytest.raises(tf.errors.InvalidArgumentError, match="has no 'c', only a, b"):
        tf.datasets.parquet(first, columns=["a", "c"])


@pytest.fixture
def damaged(save):
    """Column "bad" of the second row group has a wrong byte."""
    path = save({"bad": range(6), "good": range(6)}, write_page_checksum=True)
    chunk = pq.read_metadata(path).row_group(1).column(0)
    content = bytearray(path.read_bytes())
    content[chunk.dictionary_page_offset + chunk.total_compressed_size - 1] ^= 1
    path.write_bytes(content)
    return path


def test_a_damaged_group_fails_its_own_rows(damaged):
    dataset = tf.datasets.parquet(damaged)
    with pytest.raises(
        tf.errors.DataLossError, match=r"row group 1 of '.*data.parquet', rows 2 to 3"
    ):
        list(dataset)
    assert list(dataset.ignore_errors().map(lambda row: row["good"])) == [0, 1, 4, 5]


def test_only_the_columns_used_are_read(damaged):
    assert len(rows_of(tf.datasets.parquet(damaged, columns="good"))) == 6
    dataset = tf.datasets.parquet(damaged)
    good = dataset.shuffle(3).repeat(2).prefetch(1).batch(4).map(lambda rows: rows["good"] + 1)
    assert np.sum(rows_of(good)) == 42
    assert rows_of(dataset.map(lambda row: 1)) == [1] * 6
    assert rows_of(dataset.map(lambda row: row["good"]).ignore_errors()) == [0, 1, 4, 5]
    options = tf.data.Options()
    options.optimize = False
    for wide in (good.with_options(options), dataset.map(lambda row: row["bad"])):
        with pytest.raises(tf.errors.DataLossError):
            list(wide)


def test_groups_are_decoded_at_once(save, monkeypatch):
    decode, meeting = _row_groups.Decoder.__call__, threading.Barrier(2, timeout=20)

    def meet(self, name, version, group, *rest):
        if group in (1, 2):
            meeting.wait()
        return decode(self, name, version, group, *rest)

    monkeypatch.setattr(_row_groups.Decoder, "__call__", meet)
    assert len(rows_of(tf.datasets.parquet(save({"x": range(8)})))) == 8


def test_a_failure_to_read_is_not_taken_for_damage(save, monkeypatch):
    class Failing(io.FileIO):
        def read(self, size=-1):
            raise OSError(errno.EIO, "the disk failed")

    path = save({"x": range(4)})
    dataset = tf.datasets.parquet(path).ignore_errors().batch(2).distribute(2, 0, remainder="drop")
    monkeypatch.setattr(type(_file_systems.locate(path)[0]), "open", lambda _, x, mode: Failing(x))
    with pytest.raises(tf.errors.UnavailableError, match="the disk failed"):
        list(dataset)


def test_its_python_code_can_be_sent(save):
    kept = tf.datasets.parquet(save({"x": [1]}))._kept
    assert kept and pickle.loads(pickle.dumps(kept)) == kept


def test_exit_in_mid_read_is_quiet_and_a_missing_pyarrow_names_the_extra(save, scripts):
    path = save({"x": range(2000)}, row_group_size=10)
    output = scripts.quiet(f"""
import sys
import feedline as tf

sys.modules["pyarrow"] = None
try:
    tf.datasets.parquet({str(path)!r})
except ImportError as error:
    print(error)
del sys.modules["pyarrow"]
rows = iter(tf.datasets.parquet({str(path)!r}).repeat().shuffle(50))
next(rows)
""")
    assert "pip install 'feedline[parquet]'" in output
