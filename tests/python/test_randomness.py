"""A seed fixes the bytes, and epochs differ."""

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset


def values(dataset, **arguments):
    return np.array(list(dataset.as_numpy_iterator(**arguments))).tolist()


def test_threads_do_not_change_the_bytes(scripts):
    code = """
        import hashlib
        tf.random.set_seed(7)
        def augment(x):
            noise = tf.random.normal([50]) + tf.random.uniform([])
            return tf.cond(tf.random.uniform([]) < 0.5, lambda: noise, lambda: noise[::-1])
        ds = Dataset.range(2000).map(augment, tf.data.AUTOTUNE).shuffle(100).batch(7)
        for epoch in range(2):
            print(hashlib.sha256(b"".join(b.tobytes() for b in ds.as_numpy_iterator())).hexdigest())
    """
    runs = [scripts.quiet(code, FEEDLINE_THREADS=threads) for threads in ("1", "2", "8", "8")]
    assert len(set(runs)) == 1
    assert len(set(runs[0].split())) == 2


def test_processes_differ_with_no_seed(scripts):
    code = "print(list(Dataset.range(50).shuffle(50).as_numpy_iterator()))"
    assert scripts.quiet(code) != scripts.quiet(code)


def test_a_dataset_built_anew_with_no_seed_has_a_new_order():
    assert values(Dataset.range(50).shuffle(50)) != values(Dataset.range(50).shuffle(50))


def test_derived_datasets_share_the_epoch_counter():
    ds = Dataset.range(50).shuffle(50, seed=1)
    epochs = [values(ds, epoch=epoch) for epoch in range(3)]
    assert [values(ds.take(10)), values(ds.take(10)), values(ds)] == [
        epochs[0][:10],
        epochs[1][:10],
        epochs[2],
    ]
    assert epochs[0] != epochs[1]


def test_a_fixed_order_splits_cleanly_wherever_it_is_used():
    ds = Dataset.range(50).shuffle(50, reshuffle_each_iteration=False)
    assert sorted(values(ds.take(20).concatenate(ds.skip(20)))) == list(range(50))
    assert values(ds.repeat(2)) == values(ds) * 2


def test_each_use_each_repeat_and_each_inner_dataset_draws_anew():
    tf.random.set_seed(3)
    noise = Dataset.range(4).map(lambda _: tf.random.uniform([], dtype=tf.float64))
    nested = Dataset.range(3).flat_map(lambda _: noise)
    drawn = np.ravel(values(Dataset.zip(nested, nested).repeat(2)))
    assert len(set(drawn)) == len(drawn) == 48


def test_ops_with_one_seed_draw_alike():
    def jitter(_):
        return tf.random.uniform([], seed=5)

    images, masks = Dataset.range(20).map(jitter), Dataset.range(20).map(lambda x: -x).map(jitter)
    pairs = values(Dataset.zip(images, masks))
    assert all(image == mask for image, mask in pairs)
    assert len({image for image, _ in pairs}) == 20


@pytest.mark.filterwarnings("ignore::feedline.errors.SlowPathWarning")
@pytest.mark.parametrize("calls", [None, 3])
def test_random_ops_inside_python_follow_the_seed(calls):
    ds = Dataset.range(30).map(lambda x: float(x) * 0 + tf.random.uniform([]), calls)
    first = values(ds, epoch=0)
    assert len(set(first)) == 30
    assert first == values(ds, epoch=0) != values(ds, epoch=1)


def test_random_ops_inside_a_generator_follow_the_epoch():
    ds = Dataset.from_generator(lambda: (tf.random.uniform([]) for _ in range(9)), tf.float32)
    first = values(ds, epoch=0)
    assert len(set(first)) == 9
    assert first == values(ds, epoch=0) != values(ds, epoch=1)


def test_a_cache_freezes_the_draws_above_it():
    ds = Dataset.range(20).shuffle(20).map(lambda _: tf.random.normal([])).cache()
    assert values(ds.repeat(2)) == values(ds) + values(ds, epoch=9)


def test_eager_draws_follow_the_global_seed():
    def draw_twice():
        tf.random.set_seed(11)
        return [float(tf.random.uniform([])) for _ in range(2)]

    first = draw_twice()
    assert first == draw_twice()
    assert first[0] != first[1]
