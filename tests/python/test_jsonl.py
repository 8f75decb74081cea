"""`datasets.jsonl` gives what Python's json does, or says why it cannot."""

import gzip
import json
import math
import random

import numpy as np
import pytest

import feedline as tf


def plain(value):
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    value = value.tolist() if isinstance(value, (np.ndarray, np.generic)) else value
    if isinstance(value, list):
        return [plain(item) for item in value]
    return value.decode() if isinstance(value, bytes) else value


@pytest.fixture
def load(tmp_path):
    def load(*lines, **options):
        texts = [line if isinstance(line, (str, bytes)) else json.dumps(line) for line in lines]
        content = b"\n".join(x if isinstance(x, bytes) else x.encode() for x in texts)
        (tmp_path / "data.jsonl").write_bytes(content)
        return tf.datasets.jsonl(tmp_path / "data.jsonl", **options)

    return load


@pytest.fixture
def read(load):
    return lambda *lines, **options: [plain(x) for x in load(*lines, **options).as_numpy_iterator()]


def refused(pattern, error=tf.errors.InvalidArgumentError):
    return pytest.raises(error, match=pattern)


def test_random_values_equal_pythons(read):
    rng = random.Random(0)

    def text():
        return "".join(rng.choices('a"\\/\n\t\0é€😀\u2028{}[],: ', k=rng.randrange(90)))

    def row():
        items = {
            "int": rng.randrange(-(2**63), 2**63),
            "float": rng.uniform(-1, 1) * 10.0 ** rng.randrange(-300, 300),
            "bool": rng.random() < 0.5,
            "té.xt": text(),
            "grid": [[rng.randrange(9) for _ in range(3)] for _ in range(rng.randrange(4))],
            "outer": {"inner": {"words": [text() for _ in range(rng.randrange(3))]}},
        }
        return dict(rng.sample(list(items.items()), len(items)))

    rows = [row() for _ in range(300)]
    styles = [{}, {"ensure_ascii": False}, {"separators": (" ,\t", " : ")}]
    assert read(*(json.dumps(each, **rng.choice(styles)) for each in rows)) == rows


def test_types_come_from_the_sample(load):
    dataset = load({"a": 1, "b": 1, "c": None, "d": []}, {"a": 2, "b": 0.5, "d": [True], "e": "x"})
    assert dataset.element_spec == {
        "a": tf.TensorSpec([], tf.int64),
        "b": tf.TensorSpec([], tf.float64),
        "c": tf.TensorSpec([], tf.string),
        "d": tf.TensorSpec([None], tf.bool),
        "e": tf.TensorSpec([], tf.string),
    }


def test_a_list_of_objects_is_an_object_of_lists(load, read):
    line = {"chat": [{"role": "user", "n": 1}, {"n": 2, "role": "bot"}]}
    expected = [{"chat": {"role": ["user", "bot"], "n": [1, 2]}}]
    assert read(line) == read(line, spec=load(line).element_spec) == expected


def test_big_integers_are_exact(read):
    assert read({"n": 2**64 - 1}, {"n": 2**53 + 1}) == [{"n": 2**64 - 1}, {"n": 2**53 + 1}]
    assert read({"n": 10**30}, dtype={"n": str}) == [{"n": str(10**30)}]
    assert read({"n": 10**30, "m": 1}, columns="m") == [{"m": 1}]
    with refused("'n' fit no dtype"):
        read({"n": 2**63}, {"n": -1})
    with refused("9007199254740993"):
        read({"n": 0.5}, {"n": 2**53 + 1})
    with refused("'n' is to be int8.*128"):
        read({"n": 128}, dtype={"n": tf.int8})


def test_numbers_as_python_and_pandas_write_them(read):
    nan, up, down = read({"x": math.nan}, {"x": math.inf}, {"x": -math.inf})
    assert math.isnan(nan["x"]) and (up["x"], down["x"]) == (math.inf, -math.inf)
    assert read({"n": 3.0}, dtype={"n": int}) == [{"n": 3}]
    for number in ("3.5", "3e1", "3.01"):
        with refused("'n' is to be int64"):
            read(f'{{"n": {number}}}', dtype={"n": int})
    with refused("1e999"):
        read('{"x": 1e999}')


def test_nulls_and_missing_keys(read):
    full = {"f": 0.5, "s": "a", "l": [1], "o": {"s": "b"}}
    for empty in ({}, dict.fromkeys(full)):
        last = read(full, empty)[1]
        assert math.isnan(last.pop("f")) and last == {"s": "", "l": [], "o": {"s": ""}}
    with refused(r"'o.n' is null or missing.*defaults.*line 2 of .*data.jsonl"):
        read({"o": {"n": 1}}, {"o": None})
    assert read({"o": {"n": [1, None]}}, defaults={"o.n": -1}) == [{"o": {"n": [1, -1]}}]


def test_a_spec_is_strict(read):
    pair = {"p": tf.TensorSpec([2], tf.float32)}
    assert read({"p": [1, 2.5], "q": 0}, {}, spec=pair, defaults={"p": 7}) == [
        {"p": [1, 2.5]},
        {"p": [7, 7]},
    ]
    with refused("a list of 3"):
        read({"p": [1, 2, 3]}, spec=pair)
    with refused("'txet' is null or missing"):
        read({"text": "a"}, spec={"txet": str})


@pytest.mark.parametrize(
    ("lines", "options", "pattern"),
    [
        ([{"a": 1}, {"a": "x"}], {}, "line 2.*'a' is a string here, and an integer before"),
        ([{"a": 1}, {"a": [1]}], {}, "line 2.*'a' is inside 1 list"),
        ([{"a": [[1], [1, 2]]}], {}, "'a' holds lists of 1 and of 2"),
        ([{"a": 1}, {"a": 1.5}], {"sample_bytes": 1}, "taken for int64.*sample_bytes.*line 2"),
        ([{"a": "x"}, {"a": 1}], {"sample_bytes": 1}, "taken for string.*line 2"),
        ([{"a": 1}], {"columns": ["b"]}, "have no 'b'"),
        ([{"a": 1}], {"defaults": {"b": 0}}, "defaults names 'b'"),
        ([{"a": 1}], {"defaults": {"a": 0.5}}, "column 'a'"),
        ([{"a": 1}], {"dtype": {"b": int}}, "dtype names 'b'"),
        ([{"a": 1}], {"spec": {"a": int}, "columns": "a"}, "takes no columns"),
        ([[{"a": 1}]], {}, "line 1.*one JSON object.*one JSON array"),
        (['{"a": 1}\r{"a": 2}'], {}, "line 1.*line feed"),
        (["{", '"a": 1', "}"], {}, "line 1.*span lines"),
        ([""], {}, "no fields"),
    ],
)
def test_refusals(read, lines, options, pattern):
    with refused(pattern):
        read(*lines, **options)


BAD_VALUES = ["", "01", "1.", "-", "+1", "tru", "nul", "'x'", '"\\q"', '"a', "[1,]", "[1 2]", "[1}"]
BAD_VALUES += ["[", '{"c"}', '{"c":1,}', '{"c":1', "{1:1}", "1 2", '"x" "y"', '1}{"a":1', "1}}"]


@pytest.mark.parametrize(
    "bad", [f'{{"a":1,"b":{x}}}' for x in BAD_VALUES] + [b'{"a":1,"b":"\xe9"}']
)
def test_a_bad_line_fails_alone_even_where_nothing_is_read(load, bad):
    with pytest.raises(ValueError):
        json.loads(bad)
    dataset = load({"a": 0}, "", bad, {"a": 2})
    with refused(r"line 3 of '.*data.jsonl'"):
        list(dataset)
    assert [int(row["a"]) for row in dataset.ignore_errors()] == [0, 2]


def test_deep_nesting_is_refused(read):
    with refused("nesting", tf.errors.ResourceExhaustedError):
        read({"a": 1}, '{"a":1,"b":' + "[" * 5000 + "]" * 5000 + "}")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n \r\n").encode("utf-8-sig"),
        lambda text: b"".join(line.encode("utf-8-sig") for line in text.splitlines(True)),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_ways_to_save_it(read, save):
    assert read(save('{"a": "é"}\n{"a": "x", "a": "last"}\n')) == [{"a": "é"}, {"a": "last"}]
