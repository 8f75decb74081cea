"""Which Python code can be hashed, and what changes the hash."""

import dataclasses
import functools
import math
import os
import random
import re
import time
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset
SCALE = 2
Point = namedtuple("Point", "x y")


def key(function, **arguments):
    ds = Dataset.range(3).map(lambda x: tf.numpy_function(function, [x], tf.int64))
    return int(ds.fingerprint(**arguments))


def scaled(x):
    return x * SCALE


@dataclasses.dataclass
class Scaler:
    factor: int

    @property
    def twice(self):
        return self.factor * 2

    def __call__(self, x):
        return x * self.twice


@dataclasses.dataclass
class Listing:
    items: list = dataclasses.field(default_factory=list)


class Slotted:
    __slots__ = ("me", "value")

    def __init__(self, value):
        self.value, self.me = value, self

    def apply(self, x):
        return x + self.value


def closing_over(value):
    return lambda x: (value, x)[1]


@pytest.mark.parametrize(
    "make",
    [
        closing_over,
        lambda n: closing_over({"a": [np.arange(n)], "b": {"x", "y"}}),
        lambda n: closing_over(Point(0, tf.constant([b"a"] * n))),
        lambda n: closing_over(re.compile("a" * n)),
        lambda n: closing_over(np.float32(n)),
        lambda n: closing_over(functools.lru_cache(closing_over(n))),
        lambda n: lambda x, default=n: x,
        lambda n: functools.partial(np.add, n),
        lambda n: (lambda x: np.sum(x) + math.pi) if n == 1 else (lambda x: np.max(x) + math.pi),
        lambda n: (lambda x: len(os.path.join("a")) + 1) if n == 1 else (lambda x: len("a") + 2),
        Scaler,
        lambda n: type("Holder", (), {"call": functools.partial(np.add, n)}),
        lambda n: closing_over(Listing([n])),
        lambda n: closing_over(tf.lookup.StaticVocabularyTable(None, n)),
        lambda n: Slotted(n).apply,
    ],
)
def test_what_code_can_reach_is_hashed(make):
    assert key(make(1)) == key(make(1)) != key(make(2))


def test_the_globals_of_other_functions_count(monkeypatch):
    before = key(lambda x: scaled(x))
    monkeypatch.setitem(globals(), "SCALE", 3)
    assert key(lambda x: scaled(x)) != before


def counter():
    calls = 0

    def count(x):
        nonlocal calls
        calls += 1
        return calls

    return count


def importing(x):
    import shutil

    return shutil.disk_usage(".")[0]


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: open("f").read(), "uses _?io.open"),  # noqa: SIM115
        (lambda x: np.load("f"), "uses numpy.*load"),
        (lambda x: np.random.rand(), "numpy.random"),
        (lambda x: np.random.default_rng().random(), "numpy.random"),
        (lambda x: random.random(), "random.Random"),
        (lambda x: time.time(), "uses time.time"),
        (lambda x: os.environ["A"], "os._Environ"),
        (lambda x: Path("f").read_bytes(), "uses pathlib"),
        (lambda x: tf.io.gfile.glob("*"), "gfile"),
        (lambda x: scaled(os), "passes the module os"),
        (counter(), "keeps state in `calls`"),
        (lambda x: LATER, "`LATER`, which is not defined yet"),  # noqa: F821
        (importing, "imports shutil"),
    ],
)
def test_other_code_needs_a_version(function, reason):
    with pytest.raises(ValueError, match=f"fingerprint: .*{reason}.*Pass version="):
        key(function)
    assert key(function, version=1) == key(function, version="1") != key(function, version=2)


def test_with_a_version_the_code_still_counts_and_its_data_does_not():
    assert key(lambda x: x + 1, version=1) != key(lambda x: x + 2, version=1)
    assert key(closing_over(1), version=1) == key(closing_over(2), version=1)


@pytest.mark.parametrize("holder", [Slotted, functools.lru_cache, lambda f: Listing([{"f": f}])])
def test_with_a_version_code_counts_wherever_it_is_held(holder):
    first, again, second = (
        key(closing_over(holder(function)), version=1)
        for function in (lambda x: x + 1, lambda x: x + 1, lambda x: x + 2)
    )
    assert first == again != second


@pytest.mark.parametrize(
    "inner",
    [
        lambda a, b: Dataset.from_tensors((a, b)),
        lambda a, b: Dataset.range(9).skip(a).take(b),
        lambda a, b: Dataset.range(a, b),
        lambda a, b: Dataset.range(a, 9, b + 1),
    ],
)
def test_it_matters_which_outer_function_a_value_is_from(inner):
    def nested(function):
        ds = Dataset.range(3).flat_map(
            lambda a: Dataset.range(3).flat_map(lambda b: function(a, b))
        )
        return int(ds.fingerprint())

    assert nested(inner) == nested(inner) != nested(lambda a, b: inner(b, a))


def test_it_matters_where_code_is_used():
    def make(last):
        tf.random.set_seed(1)
        a, b = (Dataset.from_generator(lambda n=n: [n], tf.int64) for n in (1, 2))
        return int(a.concatenate(b).concatenate((a, b)[last]).fingerprint())

    assert make(0) == make(0) != make(1)


def test_a_version_is_given_once(tmp_path):
    def make(version):
        ds = Dataset.range(3).map(lambda x: tf.numpy_function(counter(), [x], tf.int64))
        return int(ds.cache(tmp_path / "c", version=version).batch(2).fingerprint())

    assert make(1) == make(1) != make(2)


def test_only_the_users_seeds_count():
    def make(seed=None):
        return int(Dataset.range(9).shuffle(9, seed).fingerprint())

    unseeded = make()
    assert unseeded == make() != make(1) != make(2)
    tf.random.set_seed(1)
    assert unseeded != make() == make()


def test_processes_agree(scripts):
    code = """
        import warnings
        warnings.simplefilter("ignore", tf.errors.SlowPathWarning)
        WORDS = {"one", "two", "three"}

        def generate():
            yield from (len(word) for word in sorted(WORDS) if word not in {"a", "b", "c"})

        ds = Dataset.from_generator(generate, output_signature=INT).shuffle(3)
        print(int(ds.map(lambda x: np.square(x.numpy())).fingerprint()))
    """
    assert scripts.quiet(code, PYTHONHASHSEED="1") == scripts.quiet(code, PYTHONHASHSEED="2")
