"""What JSON Lines, tar shards and Parquet have in common: order, resuming, replicas and faults."""

import io
import json
import os
import random
import shutil
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import feedline as tf

FILES, EACH = 4, 30
ALL = list(range(FILES * EACH))


def padding(i):
    """Large enough that a state with the values of a few rows would show it."""
    return random.Random(i).randbytes(500).hex()


def write_jsonl(path, ids):
    path.write_text("".join(json.dumps({"id": str(i), "pad": padding(i)}) + "\n" for i in ids))


def write_webdataset(path, ids):
    with tarfile.open(path, "w") as archive:
        for i in ids:
            for extension, content in (("id", str(i)), ("pad", padding(i))):
                member = tarfile.TarInfo(f"{i}.{extension}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content.encode()))


def write_parquet(path, ids):
    table = pa.table({"id": [str(i) for i in ids], "pad": [padding(i) for i in ids]})
    pq.write_table(table, path, row_group_size=10)


class Shards:
    def __init__(self, kind, folder):
        self.kind, self.write = kind, globals()[f"write_{kind}"]
        self.paths = [folder / f"part-{k}" for k in range(FILES)]
        for k, path in enumerate(self.paths):
            self.write(path, ALL[k * EACH : (k + 1) * EACH])

    def read(self, paths=None, shuffle=False, **options):
        if shuffle:
            flag = "shuffle_row_groups" if self.kind == "parquet" else "shuffle_files"
            options |= {flag: True, "seed": 3}
        return getattr(tf.datasets, self.kind)(self.paths if paths is None else paths, **options)


@pytest.fixture(params=["jsonl", "webdataset", "parquet"])
def shards(request, tmp_path):
    return Shards(request.param, tmp_path)


def ids(rows):
    return [int(row["id"].numpy()) for row in rows]


def test_a_path_a_pattern_or_a_list(shards, tmp_path):
    assert ids(shards.read(shards.paths[1])) == ALL[EACH : 2 * EACH]
    assert ids(shards.read(f"{tmp_path}/part-*")) == ids(shards.read()) == ALL
    with pytest.raises(tf.errors.NotFoundError, match=f"{shards.kind}: no file matches"):
        shards.read(f"{tmp_path}/none-*")
    with pytest.raises(tf.errors.InvalidArgumentError, match="there are no files"):
        shards.read([])
    with pytest.raises(tf.errors.InvalidArgumentError, match="seed= has no effect"):
        shards.read(seed=1)


def test_each_epoch_has_its_own_order_of_parts(shards):
    dataset = shards.read(shuffle=True)
    epochs = [ids(dataset) for _ in range(4)]
    assert all(sorted(epoch) == ALL for epoch in epochs)
    assert len(set(map(tuple, epochs))) > 1
    assert ids(shards.read(shuffle=True)) == epochs[0]


def test_global_shuffle(shards):
    if shards.kind == "parquet":
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"parquet prevents.*use shuffle"):
            shards.read().global_shuffle(1)
        return
    shuffled = shards.read().global_shuffle(1)
    order = ids(shuffled)
    assert len(shuffled) == len(ALL) and order != ALL and sorted(order) == ALL


@pytest.mark.parametrize("taken", [0, 1, 37, 119, 120])
@pytest.mark.parametrize("barrier", [False, True])
def test_resuming(shards, taken, barrier):
    def build():
        rows = shards.read(shuffle=True)
        return (rows.ignore_errors() if barrier else rows).shuffle(25, seed=2)

    rows = iter(build())
    first = ids(next(rows) for _ in range(taken))
    state = json.dumps(rows.state_dict())
    rest = ids(rows)
    for path in shards.paths:  # A copy has another time, and will do.
        os.utime(path, ns=(1, 1))
    resumed = iter(build())
    resumed.load_state_dict(json.loads(state))
    assert ids(resumed) == rest and sorted(first + rest) == ALL
    assert len(state) < 3000


def test_by_batch(shards):
    batches = shards.read().shuffle(16, seed=1).batch(12)
    steps = [batches.distribute(3, rank, remainder="drop") for rank in range(3)]
    joined = [int(i) for step in zip(*steps, strict=True) for x in step for i in x["id"].numpy()]
    assert joined == ids(shards.read().shuffle(16, seed=1))


def test_by_source_a_replica_reads_only_its_own(shards):
    size = 10 if shards.kind == "parquet" else EACH
    for rank in range(2):
        batches = shards.read(shuffle=True).repeat().batch(12)
        steps = iter(batches.distribute(2, rank, remainder="drop", by="source"))
        own = [int(i) for _ in range(10) for i in next(steps)["id"].numpy()]
        assert sorted(own) == [i for i in ALL if i // size % 2 == rank]


def test_a_cut_file_is_an_error(shards):
    path = shards.paths[3]
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 3])
    with pytest.raises((tf.errors.DataLossError, tf.errors.InvalidArgumentError), match="part-3"):
        ids(shards.read())


def test_a_changed_file_is_an_error(shards):
    dataset = shards.read() if shards.kind == "parquet" else shards.read().indexed()
    with iter(dataset) as rows:
        state = rows.state_dict()
    shards.write(shards.paths[0], range(7, 90))
    with pytest.raises(tf.errors.DataLossError, match=r"part-0.*changed|changed.*part-0"):
        ids(dataset)
    again = shards.read() if shards.kind == "parquet" else shards.read().indexed()
    with pytest.raises(tf.errors.InvalidArgumentError, match="from another pipeline"):
        iter(again).load_state_dict(state)


def test_a_file_cache_notices_new_data(shards, tmp_path):
    def cached():
        return ids(shards.read(shards.paths[0]).cache(str(tmp_path / "cache")))

    assert cached() == cached() == ALL[:EACH]
    shutil.copyfile(shards.paths[1], shards.paths[0])
    assert cached() == ALL[EACH : 2 * EACH]


def test_the_limit_on_size(shards):
    dataset, limits = shards.read(), tf.get_limits()
    tf.set_limits(record_bytes=50, line_bytes=50)
    try:
        with pytest.raises(
            tf.errors.ResourceExhaustedError, match=r"part-0.*set_limits|set_limits.*part-0"
        ):
            ids(dataset)
    finally:
        tf.set_limits(**limits)
