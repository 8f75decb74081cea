"""Text and CSV files that change, are cut short, have long lines, or are resumed."""

import gzip

import pytest

import csv_tables
import feedline as tf
from csv_tables import refused

save, read = csv_tables.save, csv_tables.read  # Fixtures.


def test_a_file_whose_header_has_changed_is_not_misread(save):
    dataset = tf.datasets.csv(save("a,b\n1,2\n"))
    save("b,a\n2,1\n")
    with refused("'a,b'", "'b,a'", error=tf.errors.DataLossError):
        list(dataset)


@pytest.mark.parametrize("encode", [gzip.compress, lambda text: text.decode().encode("utf-16")])
def test_a_cut_file_gives_its_rows_and_then_an_error(save, encode):
    stored = encode(b"a,b\n" + b"1,2\n" * 50 + b"3,4567")
    rows = iter(tf.datasets.csv(save(stored[:-3])))
    assert [int(next(rows)["b"]) for _ in range(50)] == [2] * 50
    with refused("table.csv", "line 52", error=tf.errors.DataLossError):
        next(rows)


def test_it_resumes_in_the_middle_of_utf16(save):
    dataset = tf.datasets.csv(save(("n\n" + "\n".join(map(str, range(9000)))).encode("utf-16")))
    batches = dataset.shuffle(100, seed=1).batch(1000)
    first = batches.as_numpy_iterator(epoch=0)
    for _ in range(4):
        next(first)
    second = batches.as_numpy_iterator(epoch=0)
    second.load_state_dict(first.state_dict())
    rest = [batch["n"].tolist() for batch in first]
    assert len(rest) == 5
    assert [batch["n"].tolist() for batch in second] == rest


@pytest.fixture
def short_lines():
    before = tf.get_limits()["line_bytes"]
    tf.set_limits(line_bytes=1000)
    yield
    tf.set_limits(line_bytes=before)


@pytest.mark.parametrize("size", [1001, 3_000_000])
def test_a_line_past_the_limit_is_refused_and_passed(save, short_lines, size):
    lines = tf.data.TextLineDataset(save(b"a" * 1000 + b"\r\n" + b"b" * size + b"\nc"))
    each = lines.as_numpy_iterator()
    assert next(each) == b"a" * 1000
    with refused("line 2", str(size), "line_bytes", error=tf.errors.ResourceExhaustedError):
        next(each)
    assert list(each) == [b"c"]


def test_an_open_quote_stops_at_the_limit(save, short_lines):
    rows = tf.data.experimental.CsvDataset(save('a\n"b\n' + "c\n" * 2_000_000), [""])
    with refused("line 2", "quote", "line_bytes", error=tf.errors.ResourceExhaustedError):
        list(rows)


def test_long_rows_are_read_whole(read):
    cell = 'x"\n,' * 1_000_000
    text = 'a,b\n"' + cell.replace('"', '""') + '",1\ny,2\n'
    assert read(gzip.compress(text.encode(), 1)) == [{"a": cell, "b": 1}, {"a": "y", "b": 2}]
