"""feed.jax: its arrays, shardings and Orbax."""

import collections
import json

import jax
import numpy as np
import orbax.checkpoint as ocp
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec

import feedline as tf

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 4)

Dataset = tf.data.Dataset
Pair = collections.namedtuple("Pair", "left right")
ROWS = np.arange(10 * 16, dtype=np.float32).reshape(10, 16)


def sharding(*axes):
    mesh = Mesh(np.reshape(jax.devices(), (2, 2)), ("data", "model"))
    return NamedSharding(mesh, PartitionSpec(*axes))


def test_nests_and_dtypes_are_kept_and_strings_stay_numpy():
    elements = {"b": Pair([True, False], ([1.5, 2.5], None)), "a": ["x", "y"], "c": np.arange(2)}
    dataset = Dataset.from_tensor_slices(elements)
    halves = dataset.map(lambda row: row | {"d": tf.cast(row["c"], tf.bfloat16)})
    (batch,) = tf.feed.jax(halves.batch(2))
    assert type(batch["b"]) is Pair
    assert (batch["a"].dtype, batch.pop("a").tolist()) == (object, [b"x", b"y"])
    leaves = jax.tree.leaves(batch)
    assert all(isinstance(leaf, jax.Array) for leaf in leaves)
    assert [leaf.dtype.name for leaf in leaves] == ["bool", "float32", "int32", "bfloat16"]
    assert [leaf.tolist() for leaf in leaves] == [[True, False], [1.5, 2.5], [0, 1], [0, 1]]
    row = next(iter(tf.feed.jax(dataset)))
    assert (row["a"], row["c"].shape) == (b"x", ())


@pytest.mark.parametrize("place", [None, "device", "sharding"])
def test_nothing_is_copied_on_the_cpu(place):
    places = {"device": jax.devices()[1], "sharding": sharding(("data", "model"))}
    feed = tf.feed.jax(Dataset.from_tensor_slices(ROWS).take(8).batch(8), places.get(place))
    hosts, send = [], feed._send
    feed._send = lambda element: hosts.append(element) or send(element)
    (batch,) = feed
    assert len(batch.addressable_shards) == (4 if place == "sharding" else 1)
    assert place != "device" or batch.device == places["device"]
    for shard in batch.addressable_shards:
        assert shard.data.unsafe_buffer_pointer() == hosts[0][shard.index].ctypes.data


def test_batches_that_are_kept_stay_as_they_were():
    rows = np.arange(64 * 4096, dtype=np.float32).reshape(64, -1)
    batches = list(tf.feed.jax(Dataset.from_tensor_slices(rows).map(abs).batch(2)))
    np.testing.assert_array_equal(np.concatenate(batches), rows)


def test_an_accelerator_gets_batches_ahead(monkeypatch):
    for backend, read in (("cpu", 1), ("tpu", 2)):
        monkeypatch.setattr(jax, "default_backend", lambda name=backend: name)
        feed = tf.feed.jax(Dataset.range(4))
        next(iter(feed))
        assert feed._latest._read == read


def test_an_integer_that_jax_would_wrap_is_refused():
    feed = tf.feed.jax(Dataset.from_tensors([1, 2**40]))
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"{2**40} does not fit the int32"):
        list(feed)
    with jax.enable_x64(True):
        assert [batch.tolist() for batch in feed] == [[1, 2**40]]


def test_a_padded_dataset_divides_over_the_devices_with_its_mask():
    dataset = Dataset.from_tensor_slices(ROWS).batch(4).distribute(1, 0, remainder="pad")
    batches = list(tf.feed.jax(dataset, sharding("data")))
    assert {leaf.sharding for leaf in jax.tree.leaves(batches)} == {sharding("data")}
    real = [np.asarray(rows)[np.asarray(mask)] for rows, mask in batches]
    np.testing.assert_array_equal(np.concatenate(real), ROWS)


def test_a_nest_of_shardings_is_a_prefix_of_the_element():
    dataset = Dataset.from_tensors(({"x": ROWS, "y": ROWS}, 7, 8))
    ((columns, seven, eight),) = tf.feed.jax(dataset, [sharding("data", "model"), sharding(), None])
    assert [part.sharding.shard_shape((10, 16)) for part in columns.values()] == [(5, 8)] * 2
    assert (len(seven.devices()), len(eight.devices())) == (4, 1)
    np.testing.assert_array_equal(columns["y"], ROWS)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"shardings nest as \(_, _\)"):
        tf.feed.jax(dataset, (sharding(), sharding()))
    with pytest.raises(TypeError, match="expected a Sharding"):
        tf.feed.jax(dataset, PartitionSpec("data"))


def test_rows_that_do_not_divide_are_named():
    rows = Dataset.from_tensor_slices(ROWS)
    batches = iter(tf.feed.jax(rows.batch(8), sharding(("data", "model"))))
    next(batches)
    with pytest.raises(ValueError, match=r"shape \(2, 16\) does not divide .* 4 devices.*pad"):
        next(batches)
    with pytest.raises(ValueError, match=r"shape \(\) does not divide.*batch the dataset"):
        list(tf.feed.jax(Dataset.range(3), sharding("data")))


def test_global_arrays_over_two_processes(ranks):
    outputs = ranks.run(
        """
        import jax
        from jax.sharding import Mesh, NamedSharding, PartitionSpec

        mesh = Mesh(np.array(jax.devices()), ("data",))
        split, whole = (NamedSharding(mesh, PartitionSpec(*axes)) for axes in (["data"], []))
        gather = jax.jit(lambda x: x, out_shardings=whole)
        batches = Dataset.range(10).batch(8)
        padded = batches.distribute(remainder="pad")
        results = {
            "distributed": [gather(x)[gather(m)].tolist() for x, m in tf.feed.jax(padded, split)],
            "plain": [gather(x).tolist() for x in tf.feed.jax(batches.take(1), split)],
        }
        try:
            next(iter(tf.feed.jax(padded, whole)))
        except tf.errors.InvalidArgumentError as error:
            results["error"] = str(error)
        print(json.dumps(results))
        """,
        2,
        framework="jax",
    )
    for output in outputs:
        results = json.loads(output.splitlines()[-1])
        assert results["distributed"] == [list(range(8)), [8, 9]]
        assert results["plain"] == [list(range(8))]
        assert "this process 4 of 8 rows, but its devices hold 8" in results["error"]


def test_training_resumes_from_orbax_bit_for_bit(tmp_path):
    def new_feed():
        noisy = Dataset.from_tensor_slices(ROWS).map(lambda x: x * tf.random.uniform([16]))
        return tf.feed.jax(noisy.shuffle(10).batch(2))

    step = jax.jit(lambda weights, batch: 0.9 * weights + batch.mean(0))
    feed, weights = new_feed(), jax.numpy.zeros(16)
    with ocp.CheckpointManager(tmp_path) as manager:
        for count, batch in enumerate(batch for _ in range(3) for batch in feed):
            weights = step(weights, batch)
            if count == 7:
                model, data = ocp.args.StandardSave({"w": weights}), feed.state_dict()
                manager.save(count, args=ocp.args.Composite(m=model, data=ocp.args.JsonSave(data)))

    with ocp.CheckpointManager(tmp_path) as manager:
        model = ocp.args.StandardRestore({"w": jax.numpy.zeros(16)})
        saved = manager.restore(7, args=ocp.args.Composite(m=model, data=ocp.args.JsonRestore()))
    feed, resumed = new_feed(), saved.m["w"]
    feed.load_state_dict(saved.data)
    for batch in (batch for _ in range(2) for batch in feed):
        resumed = step(resumed, batch)
    assert np.asarray(resumed).tobytes() == np.asarray(weights).tobytes()
