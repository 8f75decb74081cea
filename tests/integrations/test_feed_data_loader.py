"""Datasets and feeds inside PyTorch's DataLoader."""

import pytest
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

import feedline as tf

Dataset = tf.data.Dataset
# Of more workers than cores, and of forking once JAX has started in this process.
pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:os.fork")


def shuffled():
    return Dataset.range(17).shuffle(17, seed=3).batch(4)


def loader(source, workers=2, **options):
    if workers:
        options = {"multiprocessing_context": "fork", "timeout": 60} | options
    return DataLoader(source, batch_size=None, num_workers=workers, **options)


def read(batches):
    return [batch.tolist() for batch in batches]


def epochs(count):
    twin = shuffled()
    return [read(twin.as_numpy_iterator()) for _ in range(count)]


class Wrapper(IterableDataset):
    """Yields what `elements(worker)` gives."""

    def __init__(self, elements):
        self.elements = elements

    def __iter__(self):
        for element in self.elements(get_worker_info()):
            yield int(element)


@pytest.mark.parametrize(("workers", "persistent"), [(0, False), (1, False), (3, False), (2, True)])
def test_workers_give_each_epoch_once_in_a_new_order(workers, persistent):
    feed = tf.feed.torch(shuffled())
    batches = loader(feed, workers, persistent_workers=persistent)
    assert len(batches) == 5
    assert [read(feed), read(batches), read(batches), read(feed)] == epochs(4)


def test_a_loaded_state_applies_to_the_workers_first_pass_only():
    iterator, feed = iter(shuffled()), tf.feed.torch(shuffled())
    next(iterator)
    feed.load_state_dict(iterator.state_dict())
    first, second = epochs(2)
    assert [read(loader(feed)), read(loader(feed))] == [first[1:], second]


def test_the_state_is_known_only_without_workers():
    feed = tf.feed.torch(shuffled())
    next(iter(loader(feed, 0)))
    feed.load_state_dict(feed.state_dict())
    assert read(loader(feed, 0)) == epochs(1)[0][1:]
    next(iter(loader(feed)))
    with pytest.raises(tf.errors.FailedPreconditionError, match="num_workers=0"):
        feed.state_dict()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_workers_that_are_spawned_are_refused():
    with pytest.raises(tf.errors.FailedPreconditionError, match="num_workers=0"):
        iter(loader(tf.feed.torch(shuffled()), multiprocessing_context="spawn"))


def failure(source):
    """It stops the workers now: left to the garbage collector, each takes seconds."""
    batches = iter(loader(source))
    try:
        with pytest.raises(tf.errors.FailedPreconditionError) as caught:
            next(batches)
    finally:
        batches._shutdown_workers()
    return str(caught.value)


def test_a_worker_cannot_send_to_a_device():
    assert "cannot send to meta" in failure(tf.feed.torch(shuffled(), "meta"))


@pytest.mark.parametrize(
    "elements", [iter, Dataset.as_numpy_iterator, tf.feed.torch], ids=lambda f: f.__name__
)
def test_a_dataset_that_every_worker_would_yield_is_refused(elements):
    source = Wrapper(lambda worker: elements(Dataset.range(5)))
    assert "Give the DataLoader feed.torch(dataset)" in failure(source)
    assert list(loader(source, 1)) == [0, 1, 2, 3, 4]


def own_shard(worker):
    return Dataset.range(7).shard(worker.num_workers, worker.id)


def through_windows_and_reduce(worker):
    zero = Dataset.from_tensors(0).get_single_element()
    return (int(x) + int(zero) for window in own_shard(worker).window(2) for x in window)


@pytest.mark.parametrize(
    "elements",
    [
        lambda worker: own_shard(worker).map(lambda x: x + 0).batch(2).unbatch().prefetch(1),
        lambda worker: Dataset.zip(own_shard(worker), Dataset.counter()).map(lambda x, _: x),
        lambda worker: tf.feed.torch(own_shard(worker)),
        through_windows_and_reduce,
    ],
)
def test_sharding_by_hand_is_allowed(elements):
    assert sorted(loader(Wrapper(elements))) == list(range(7))


def test_a_feed_inside_the_users_own_dataset_is_not_repeated():
    feed = tf.feed.torch(Dataset.range(5))
    assert list(loader(Wrapper(lambda worker: feed))) == [0, 1, 2, 3, 4]


def test_a_map_style_dataset_may_read_a_dataset_for_each_item():
    class Sums(torch.utils.data.Dataset):
        def __len__(self):
            return 4

        def __getitem__(self, index):
            return sum(map(int, Dataset.range(index + 1)))

    assert list(loader(Sums())) == [0, 1, 3, 6]


@pytest.mark.parametrize("options", [{}, {"batch_size": None}, {"shuffle": True}])
@pytest.mark.parametrize("dataset", [shuffled(), shuffled().repeat()], ids=["finite", "endless"])
def test_a_bare_dataset_leads_to_the_feed(dataset, options):
    with pytest.raises(TypeError, match=r"feed\.torch\(dataset\)"):
        list(DataLoader(dataset, **options))
