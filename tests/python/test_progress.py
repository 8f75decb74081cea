"""Progress bars, and what `repr` shows."""

import io
import sys
import threading

import numpy as np
import pytest

import feedline as tf
from feedline import _progress
from feedline.feed._base import Feed

Dataset = tf.data.Dataset


class Screen(io.StringIO):
    def on(self, dataset, **more):
        return dataset.progress(file=self, bar_format="{n}/{total}", mininterval=0, **more)

    def bars(self):
        """The first and the last that each closed bar showed."""
        lines = [line.split() for line in self.getvalue().split("\n")[:-1]]
        return [(line[0], line[-1]) for line in lines]


class FeedThatReadsAhead(Feed):
    _name = "feed.test"
    _ahead = 2


@pytest.fixture
def screen():
    return Screen(newline="")


@pytest.mark.parametrize("wrap", [lambda ds: ds, tf.datasets.as_numpy, FeedThatReadsAhead])
def test_each_pass_counts_what_the_loop_received(screen, wrap):
    ds = wrap(screen.on(Dataset.range(20)).batch(4).prefetch(9))
    assert len(ds) == len(list(ds)) == 5
    for number, _ in enumerate(ds):
        if number == 1:
            break
    assert screen.bars() == [("0/5", "5/5"), ("0/5", "2/5")]


@pytest.mark.parametrize("wrap", [lambda ds: ds, FeedThatReadsAhead])
def test_it_starts_from_a_loaded_state(screen, wrap):
    plain = Dataset.range(9).shuffle(9, seed=1)
    first = iter(plain)
    next(first), next(first)
    resumed = iter(wrap(screen.on(plain)))
    next(resumed)
    resumed.load_state_dict(first.state_dict())
    assert list(map(int, resumed)) == list(map(int, first))
    assert next(resumed, None) is None
    assert screen.bars() == [("0/9", "1/9"), ("2/9", "9/9")]


@pytest.mark.parametrize("wrap", [lambda ds: ds, FeedThatReadsAhead])
def test_an_error_closes_it_and_takes_a_position(screen, wrap):
    iterator = iter(wrap(screen.on(Dataset.range(4).map(lambda x: 6 // (x - 1)))))
    with pytest.raises(tf.errors.InvalidArgumentError):
        list(iterator)
    assert screen.bars() == [("0/4", "1/4")]
    list(iterator)
    assert screen.bars()[1:] == [("2/4", "4/4")]


def test_an_error_in_the_loop_closes_it(screen):
    with pytest.raises(KeyError):
        for _ in screen.on(Dataset.range(4)):
            raise KeyError
    assert screen.bars() == [("0/4", "1/4")]


def test_an_unknown_length(screen):
    ds = Dataset.range(4).filter(lambda x: x > 0)
    list(screen.on(ds)), list(screen.on(ds, total=3))
    assert screen.bars() == [("0/None", "3/None"), ("0/3", "3/3")]


def test_it_is_no_stage_and_leaves_no_thread(screen):
    plain = Dataset.range(9).map(lambda x: x + 1)
    shown, threads = screen.on(plain), set(threading.enumerate())
    assert (shown.fingerprint(), shown.explain()) == (plain.fingerprint(), plain.explain())
    assert iter(shown).state_dict() == iter(plain).state_dict()
    list(plain), shown.take(1).get_single_element(), tf.data.experimental.at(shown, 2)
    assert screen.getvalue() == ""
    list(shown)
    assert set(threading.enumerate()) <= threads


def test_without_tqdm(monkeypatch):
    monkeypatch.setitem(sys.modules, "tqdm.auto", None)
    _progress._bar_class.cache_clear()
    with pytest.raises(ImportError, match=r"feedline\[progress\]"):
        Dataset.range(1).progress()


def test_the_repr_of_a_dataset():
    def scale(row):
        return {"x": row["x"] / 2}, row["x"][0]

    ds = Dataset.from_tensor_slices({"x": np.ones((6, 3), np.float32)}).map(scale).batch(4)
    assert repr(ds).endswith(
        " -> map(scale) -> batch(4), length=2, element=({'x': float32[None, 3]}, float32[None])>"
    )
    assert repr(Dataset.zip(Dataset.counter(), Dataset.counter())) == (
        "<Dataset zip(2 datasets), length=endless, element=(int64[], int64[])>"
    )
    files = tf.data.TFRecordDataset(["a", "b"], num_parallel_reads=2)
    assert "-> interleave(tfrecord), length=unknown" in repr(files)


def test_a_repr_is_short_and_runs_nothing():
    specs = {f"key {n}": tf.TensorSpec([], tf.int64) for n in range(200)}
    ds = Dataset.from_generator(lambda: pytest.fail("it was called"), output_signature=specs)
    for _ in range(100):
        ds = ds.skip(1)
    assert repr(ds).startswith("<Dataset from_generator -> (92 more) -> skip(1)")
    assert len(repr(ds) + repr(iter(ds))) < 700


@pytest.mark.parametrize(
    ("wrap", "name"), [(lambda ds: ds, "Iterator"), (FeedThatReadsAhead, "feed.test iterator")]
)
def test_the_repr_of_an_iterator(wrap, name):
    ds = wrap(Dataset.range(3))
    stopped, finished = iter(ds), iter(ds)
    next(stopped), list(finished)
    assert repr(stopped) == f"<{name} at 1 of 3: range(0, 3, 1)>"
    stopped.close()
    assert repr(stopped) == f"<{name} at 1 of 3, closed: range(0, 3, 1)>"
    assert repr(finished) == f"<{name} at 3 of 3, ended: range(0, 3, 1)>"


def test_other_reprs(tmp_path):
    words = tf.lookup.KeyValueTensorInitializer(["a", "b"], np.arange(2))
    with tf.io.TFRecordWriter(tmp_path / "r") as writer:
        pass
    shown = [
        tf.lookup.StaticHashTable(words, -1),
        tf.lookup.StaticVocabularyTable(words, 3),
        tf.TensorArray(tf.int32, 4),
        tf.io.gfile.GFile(tmp_path / "r", "rb"),
        writer,
    ]
    assert list(map(repr, shown)) == [
        "<StaticHashTable string -> int64, size=2>",
        "<StaticVocabularyTable string -> int64, vocabulary=2, num_oov_buckets=3>",
        "<TensorArray int32, size=4, shape=<unknown>>",
        f"<GFile '{tmp_path}/r', mode='rb'>",
        f"<TFRecordWriter '{tmp_path}/r', closed>",
    ]
