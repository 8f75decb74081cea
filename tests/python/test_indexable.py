"""`Dataset.from_indexable`."""

import gc
import itertools
import threading
import time
import weakref

import numpy as np
import PIL.Image
import pytest

import feedline as tf

Dataset = tf.data.Dataset
INT = tf.TensorSpec([], tf.int64)


class Items:
    def __init__(self, length, get=lambda index: index):
        self.length, self.get, self.calls = length, get, []

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        assert type(index) is int
        self.calls.append(index)
        return self.get(index)


class ForeignTensor:
    """As a CPU tensor of PyTorch looks to NumPy."""

    def __array__(self, dtype=None, copy=None):
        return np.ones((2, 3), np.float16)


def values(dataset):
    return [int(x) for x in dataset.as_numpy_iterator()]


def test_the_first_item_gives_the_spec():
    def item(i):
        return {
            "photo": PIL.Image.new("RGB", (4, 2 + i), (i, 0, 0)),
            "ids": [2**40 * i] * (i + 1),
            "words": ["a", "é"],
            "pair": [ForeignTensor(), np.int8(i)],
            "rest": (b"raw\0", 0.5, True, None, ["text", i]),
        }

    dataset = Dataset.from_indexable(Items(3, item))
    spec = tf.TensorSpec
    assert dataset.element_spec == {
        "photo": spec([None] * 3, tf.uint8),
        "ids": spec([None], tf.int64),
        "words": spec([None], tf.string),
        "pair": (spec([None, None], tf.float16), spec([], tf.int8)),
        "rest": (
            spec([], tf.string),
            spec([], tf.float32),
            spec([], tf.bool),
            None,
            (spec([], tf.string), INT),
        ),
    }
    *_, last = dataset.as_numpy_iterator()
    assert (last["photo"].shape, last["photo"][0, 0].tolist()) == ((4, 4, 3), [2, 0, 0])
    assert last["ids"].tolist() == [2**41] * 3
    assert last["words"].tolist() == [b"a", "é".encode()]
    assert last["rest"] == (b"raw\0", 0.5, True, None, (b"text", 2))


@pytest.mark.parametrize(
    "order",
    [
        lambda ds: ds,
        lambda ds: ds.skip(9000).shard(7, 3),
        lambda ds: ds.shuffle(5000).map(lambda x: x + 0),
        lambda ds: ds.global_shuffle().repeat(),
        lambda ds: ds.split([0.9, 0.1])[1],
    ],
)
def test_only_what_is_taken_is_fetched(order):
    items = Items(10_000)
    with order(Dataset.from_indexable(items, INT)).batch(4).as_numpy_iterator() as batches:
        taken = np.concatenate(list(itertools.islice(batches, 3)))
    assert sorted(items.calls) == sorted(taken)


def test_resuming_fetches_nothing_again():
    items = Items(1000)
    dataset = Dataset.from_indexable(items, INT).shuffle(100)
    first, second = dataset.as_numpy_iterator(), dataset.as_numpy_iterator()
    taken = list(itertools.islice(first, 500))
    second.load_state_dict(first.state_dict())
    assert sorted([*taken, *second]) == sorted(items.calls) == list(range(1000))


def test_calls_never_overlap_by_default():
    buffer, inside = np.zeros(4, np.int64), threading.Lock()

    def reusing_a_buffer(index):
        assert inside.acquire(blocking=False)
        buffer[:] = index
        time.sleep(0.0002)
        inside.release()
        return buffer

    items = Items(100, reusing_a_buffer)
    runs = [Dataset.from_indexable(items).batch(10).prefetch(10) for _ in range(3)]
    for batches in zip(*(run.as_numpy_iterator() for run in runs), strict=True):
        assert all((batch == batches[0][:, :1]).all() for batch in batches)


def test_parallel_calls_can_be_asked_for():
    company = threading.Event()
    inside = []

    def waiting_for_company(index):
        inside.append(index)
        if len(inside) > 1:
            company.set()
        company.wait(0.05)
        inside.remove(index)
        return index

    dataset = Dataset.from_indexable(Items(100, waiting_for_company), INT, num_parallel_calls=4)
    assert values(dataset) == list(range(100))
    assert company.is_set()


@pytest.mark.parametrize(
    ("raised", "seen"), [(IndexError, IndexError), (StopIteration, RuntimeError)]
)
def test_an_exception_is_never_the_end(raised, seen):
    def failing(index):
        if index == 1:
            raise raised
        return index

    elements = Dataset.from_indexable(Items(3, failing)).as_numpy_iterator()
    assert next(elements) == 0
    with pytest.raises(seen) as caught:
        next(elements)
    assert "from_indexable" in str([caught.value, vars(caught.value)])
    assert list(elements) == [2]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (iter([1]), "__len__ and __getitem__"),
        ({"a": [1]}, "from_tensor_slices"),
        ([], "output_signature"),
        ([{"ids": []}], "empty list"),
        ([object()], "item 0"),
        ([1, 1.5], "1.5"),
        ([{"a": 1}, {"b": 1}], "'a' is missing"),
    ],
)
def test_bad_input(source, words):
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"from_indexable.*{words}"):
        list(Dataset.from_indexable(source))


def test_an_object_that_keeps_its_dataset_is_collected():
    items = Items(3)
    items.dataset = Dataset.from_indexable(items)
    assert values(items.dataset) == [0, 1, 2]
    reference = weakref.ref(items)
    del items
    gc.collect()
    assert reference() is None


def test_a_child_does_not_wait_for_its_parents_call(scripts):
    code = """
        entered, release, parent = threading.Event(), threading.Event(), os.getpid()

        class Slow(list):
            def __getitem__(self, index):
                if index == 1 and os.getpid() == parent:
                    entered.set()
                    release.wait()
                return index

        dataset = Dataset.from_indexable(Slow([0] * 3), INT)
        running = iter(dataset.prefetch(1))
        next(running)
        entered.wait()
        if os.fork() == 0:
            os._exit(len(list(dataset)))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        release.set()
    """
    assert scripts.quiet(code, PYTHONWARNINGS="ignore::DeprecationWarning") == "3\n"


def test_an_item_may_hold_a_dataset():
    items = Items(3, lambda index: {"steps": Dataset.range(index + 1), "id": index})
    steps = Dataset.from_indexable(items).flat_map(lambda item: item["steps"])
    assert list(steps.as_numpy_iterator()) == [0, 0, 1, 0, 1, 2]
