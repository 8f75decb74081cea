"""Record files: damage, compression, indexes, the writer, `read_file` and `ignore_errors`."""

import gzip
import itertools
import os
import random
import struct
import zlib

import pytest

import feedline as tf
from feedline._records import read_shards

Dataset = tf.data.Dataset
Records = tf.data.TFRecordDataset
PACKERS = {"plain": bytes, "gzip": gzip.compress, "zlib": zlib.compress}


def values(dataset):
    return list(dataset.as_numpy_iterator())


def faults(iterator):
    return sum(stage["faults"] for stage in iterator.stats()["stages"])


@pytest.fixture
def three_files(tmp_path, write_records):
    """Ten records in each, which take 19 bytes apiece."""
    return [
        write_records(tmp_path / f"{i}.tfrecord", [b"%d-%d" % (i, k) for k in range(10)])
        for i in range(3)
    ]


@pytest.fixture
def limits():
    before = tf.get_limits()
    yield tf.set_limits
    tf.set_limits(**before)


@pytest.mark.parametrize("prepare", [lambda ds: ds, Dataset.indexed])
def test_a_file_cut_inside_a_record(three_files, prepare):
    whole = values(Records(three_files))
    os.truncate(three_files[1], 5 * 19 + 14)
    records = prepare(Records(three_files))
    iterator = records.as_numpy_iterator()
    assert [next(iterator) for _ in range(15)] == whole[:15]
    with pytest.raises(tf.errors.DataLossError, match=r"1\.tfrecord', record 5 at offset 95"):
        next(iterator)
    iterator = records.ignore_errors().as_numpy_iterator()
    assert list(iterator) == whole[:15] + whole[20:]
    assert faults(iterator) == 1


@pytest.mark.parametrize("packer", PACKERS)
@pytest.mark.parametrize("declared", [None, "", "GZIP", "ZLIB"])
def test_content_tells_the_compression(three_files, packer, declared):
    path = three_files[0]
    expected = values(Records(path))
    path.write_bytes(PACKERS[packer](path.read_bytes()))
    assert values(Records(path, declared)) == expected


@pytest.mark.parametrize("packer", PACKERS)
def test_a_shuffled_run_resumes_anywhere(tmp_path, packer):
    generator = random.Random(0)
    records = [generator.randbytes(generator.randrange(600)) for _ in range(4000)]
    path = tmp_path / "records"
    with tf.io.TFRecordWriter(path) as writer:
        for record in records:
            writer.write(record)
    path.write_bytes(PACKERS[packer](path.read_bytes()))
    dataset = Records(path).repeat(2).shuffle(3000).batch(500)
    iterator = dataset.as_numpy_iterator()
    states, batches = [], []
    for batch in iterator:
        batches.append(batch.tolist())
        states.append(iterator.state_dict())
    assert sorted(record for batch in batches for record in batch) == sorted(2 * records)
    for done in (1, 7, 13):
        resumed = dataset.as_numpy_iterator()
        resumed.load_state_dict(states[done - 1])
        assert [batch.tolist() for batch in resumed] == batches[done:]


@pytest.mark.parametrize("packer", PACKERS)
def test_a_false_length_allocates_nothing_large(tmp_path, write_records, scripts, packer):
    path = write_records(tmp_path / "false", [struct.pack("<Q", 2**30)])
    path.write_bytes(PACKERS[packer](path.read_bytes()[12:] + bytes(100_000)))
    code = f"""
        try:
            list(tf.data.TFRecordDataset({str(path)!r}))
        except tf.errors.DataLossError as error:
            print("ends inside" in str(error), open("/proc/self/status").read().split("VmHWM:")[1])
    """
    refused, peak_kb, *_ = scripts.quiet(code).split()
    assert refused == "True"
    assert int(peak_kb) < 200_000


def test_the_record_limit_is_adjustable(three_files, limits):
    limits(record_bytes=2)
    with pytest.raises(MemoryError, match=r"record 0 at offset 0: it has 3 bytes.*record_bytes"):
        values(Records(three_files))
    limits(record_bytes=3)
    assert len(values(Records(three_files))) == 30
    with pytest.raises(ValueError, match="nesting must be positive"):
        limits(nesting=0)


def test_a_file_that_changes_while_it_is_read(tmp_path):
    path = tmp_path / "changing"
    path.write_bytes(bytes(64 << 20))
    options = tf.data.Options()
    options.autotune.ram_budget = 1 << 20
    iterator = iter(tf.data.FixedLengthRecordDataset(path, 1 << 16).with_options(options))
    next(iterator)
    os.truncate(path, 32 << 20)
    with pytest.raises(tf.errors.DataLossError, match=r"changing.*changed"):
        list(iterator)


@pytest.mark.parametrize("reads", [None, 1, 2, 5, tf.data.AUTOTUNE])
def test_indexing_changes_no_element(tmp_path, write_records, reads):
    paths = [
        write_records(tmp_path / str(i), [b"%d-%d" % (i, k) for k in range(size)])
        for i, size in enumerate([3, 0, 7, 1, 4, 4, 0])
    ]
    records = Records(paths, num_parallel_reads=reads).map(lambda record: (record, 1)).batch(2)
    expected = [batch.tolist() for batch, _ in values(records)]
    for _ in ("built", "loaded"):
        assert len(records.indexed()) == 10
        assert [batch.tolist() for batch, _ in values(records.indexed().skip(3))] == expected[3:]
    with pytest.raises(TypeError, match="unknown"):
        len(records)


@pytest.mark.parametrize("seed", range(20))
def test_indexed_shards_keep_the_interleaved_order(three_files, seed):
    generator = random.Random(seed)
    shards = [
        (generator.choice(three_files), generator.randrange(4), generator.randrange(7))
        for _ in range(generator.randrange(8))
    ]
    dataset = read_shards(shards, generator.randint(1, 4), generator.randint(1, 3), False, None)
    assert values(dataset.indexed()) == values(dataset)
    assert len(values(dataset)) == len(dataset)


def test_shards_that_hold_too_few_records(three_files):
    dataset = read_shards([(three_files[0], 0, 12)], 2, 2, False, None)
    with pytest.raises(tf.errors.DataLossError, match=r"0\.tfrecord' holds 10"):
        values(dataset)
    with pytest.raises(tf.errors.DataLossError, match=r"0\.tfrecord' holds 10"):
        dataset.indexed()


def test_global_shuffle_of_files(three_files):
    dataset = Records(Dataset.from_tensor_slices(list(map(str, three_files))).shuffle(3))
    shuffled = dataset.global_shuffle(seed=1)
    first, second = values(shuffled), values(shuffled)
    assert first != second
    assert sorted(first) == sorted(second) == values(Records(three_files))


def test_no_result_depends_on_the_stored_index(tmp_path, write_records, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    path = write_records(tmp_path / "records", [b"a", b"bcd"])
    times = (0, 0)
    os.utime(path, times)
    assert values(Records(path).indexed()) == [b"a", b"bcd"]
    (index,) = (tmp_path / "cache/feedline/indexes").iterdir()
    built = index.stat().st_ino
    Records(path).indexed()
    assert index.stat().st_ino == built

    os.utime(write_records(path, [b"abc", b"d"]), times)
    assert values(Records(path).indexed()) == [b"abc", b"d"]
    index.write_bytes(index.read_bytes()[:-3])
    assert values(Records(path).indexed()) == [b"abc", b"d"]
    monkeypatch.setenv("XDG_CACHE_HOME", str(path))  # Not a folder.
    assert values(Records(path).indexed()) == [b"abc", b"d"]


def test_an_index_of_a_damaged_file_is_not_kept(tmp_path, write_records):
    path = write_records(tmp_path / "records", [b"record"] * 1000)
    sound, times = path.read_bytes(), (0, 0)
    path.write_bytes(sound[:11_000] + b"?" + sound[11_001:])
    os.utime(path, times)
    assert len(Records(path).indexed()) == 501
    path.write_bytes(sound)
    os.utime(path, times)
    assert len(Records(path).indexed()) == 1000


def test_a_record_past_the_limit_keeps_its_place_in_an_index(tmp_path, write_records, limits):
    path = write_records(tmp_path / "records", [b"a", b"b", b"long"])
    limits(record_bytes=2)
    assert values(Records(path).indexed().ignore_errors()) == [b"a", b"b"]


@pytest.mark.parametrize(
    "nest", [lambda paths: paths.flat_map(Records), lambda paths: paths.interleave(Records, 2, 3)]
)
def test_a_function_that_only_opens_files_can_be_indexed(three_files, nest, monkeypatch):
    monkeypatch.chdir(three_files[0].parent)
    dataset = nest(Dataset.list_files("*.tfrecord", shuffle=False))
    expected, indexed = values(dataset), dataset.indexed()
    monkeypatch.chdir("/")
    assert (len(indexed), values(indexed)) == (30, expected)


def test_a_fault_before_a_part_of_a_file_is_not_in_it(three_files):
    path = three_files[0]
    path.write_bytes(path.read_bytes().replace(b"0-1", b"0-?"))
    assert values(read_shards([(path, 8, 2)], 1, 1, False, None)) == [b"0-8", b"0-9"]


@pytest.mark.parametrize("start", [b"\x08\x5b", b"\x1f\x8b\x08\x00"])
def test_plain_records_that_start_like_a_stream(tmp_path, start):
    path = tmp_path / "alike"
    path.write_bytes(start.ljust(9000, b"\x5b"))
    plain = tf.data.FixedLengthRecordDataset(path, 3000, compression_type="")
    assert b"".join(values(plain)) == path.read_bytes()
    with pytest.raises(tf.errors.DataLossError, match=r"compression_type|gzip"):
        values(tf.data.FixedLengthRecordDataset(path, 3000))


def state_with_a_buffer(dataset):
    """Ordered Python code keeps the cursors at the consumer, so the state is a fresh snapshot."""
    iterator = dataset.as_numpy_iterator()
    next(iterator)
    return iterator.state_dict(), list(iterator)


def shuffled_in_step(path):
    ticks = Dataset.from_generator(itertools.count, output_signature=tf.TensorSpec([], tf.int64))
    return Dataset.zip(Records(path).shuffle(900, seed=1), ticks).map(lambda record, _: record)


def test_resuming_loses_only_the_record_that_was_damaged_meanwhile(tmp_path, write_records):
    path = write_records(tmp_path / "records", [b"r%05d" % i for i in range(1000)])
    state, rest = state_with_a_buffer(shuffled_in_step(path))
    path.write_bytes(path.read_bytes().replace(b"r00400", b"?00400"))
    resumed = shuffled_in_step(path).as_numpy_iterator()
    resumed.load_state_dict(state)
    for record in rest:
        if record == b"r00400":
            with pytest.raises(tf.errors.DataLossError, match="record 400 "):
                next(resumed)
        else:
            assert next(resumed) == record


def test_resuming_notices_a_file_that_was_rewritten(tmp_path, write_records):
    records = [b"r%05d" % i for i in range(1000)]
    path = write_records(tmp_path / "records", records)
    state, _ = state_with_a_buffer(shuffled_in_step(path))
    write_records(path, records[::-1])
    resumed = shuffled_in_step(path).as_numpy_iterator()
    resumed.load_state_dict(state)
    with pytest.raises(tf.errors.DataLossError, match="changed"):
        next(resumed)


def test_interleaved_files_keep_to_the_budget(tmp_path, scripts):
    path = tmp_path / "large"
    path.write_bytes(bytes(16 << 20))
    grown_mb = scripts.quiet(f"""
        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10
        options = tf.data.Options()
        options.autotune.ram_budget = 64 << 20
        files = Dataset.from_tensors({str(path)!r}).repeat(64).with_options(options)
        before = peak()
        for _ in files.interleave(lambda p: tf.data.FixedLengthRecordDataset(p, 4 << 20)).take(80):
            time.sleep(0.005)
        print(peak() - before)
    """)
    assert int(grown_mb) < 2 * 64  # The allocator and the pool keep some that was freed.


def test_a_batched_parse_names_the_faulty_record(tmp_path, write_records):
    path = write_records(tmp_path / "examples", [b"", b"", b"\xff", b""])
    features = {"a": tf.io.FixedLenFeature([], tf.int64, 0)}
    for records in (Records(path), Records(path).indexed()):
        with pytest.raises(ValueError, match=r"record 2 of '.*examples', offset 32"):
            values(records.shuffle(4).batch(4).map(lambda r: tf.io.parse_example(r, features)))


def test_a_cache_holds_nothing_that_ignore_errors_would_drop():
    cached = Dataset.range(4).map(lambda i: (tf.gather([5, 6, 7], i), i)[1]).cache()
    with pytest.raises(ValueError, match="gather"):
        values(cached)
    assert values(cached.ignore_errors()) == [0, 1, 2]


def test_a_jpeg_whose_tail_is_zeros_is_refused():
    image = tf.cast(tf.random.uniform([32, 32, 3], 0, 256, seed=1), tf.uint8)
    whole = tf.io.encode_jpeg(image).numpy()
    with pytest.raises(ValueError, match="cut short"):
        tf.io.decode_jpeg(whole[: len(whole) * 2 // 3].ljust(4 * len(whole), b"\0"))


def test_what_cannot_be_indexed(three_files):
    absent = Records("/no/such/file")
    with pytest.raises(ValueError, match=r"indexed: .* filter prevents"):
        absent.filter(lambda _: True).indexed()
    with pytest.raises(ValueError, match=r"global_shuffle: .* shuffle prevents"):
        absent.shuffle(2).global_shuffle()
    with pytest.raises(FileNotFoundError, match="/no/such/file"):
        absent.indexed()
    with pytest.raises(ValueError, match="endless"):
        Records(Dataset.from_tensors("a").repeat()).indexed()
    three_files[2].write_bytes(gzip.compress(three_files[2].read_bytes()))
    with pytest.raises(RuntimeError, match=r"2\.tfrecord' is compressed"):
        Records(three_files).indexed()


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_the_writer_flushes_and_closes(tmp_path, scripts, compression):
    path = tmp_path / "written"
    writer = tf.io.TFRecordWriter(path, compression)
    writer.write("é")
    writer.flush()
    assert values(Records(path, compression).take(1)) == ["é".encode()]
    writer.close()
    writer.close()
    with pytest.raises(RuntimeError, match="closed"):
        writer.write(b"late")
    scripts.quiet(f"""
        writer = tf.io.TFRecordWriter({str(path)!r}, {compression!r})
        writer.write(b"once")
        if os.fork():
            os.wait()
    """)
    assert values(Records(path)) == [b"once"]


def test_the_writer_reports_failures(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        tf.io.TFRecordWriter(tmp_path / "absent" / "file")
    with pytest.raises(ValueError, match="'LZ4'"):
        tf.io.TFRecordWriter(tmp_path / "file", "LZ4")
    with pytest.raises(OSError, match="No space"), tf.io.TFRecordWriter("/dev/full") as writer:
        writer.write(b"record")


def test_read_file_is_not_frozen_by_tracing(tmp_path):
    path = tmp_path / "file"
    dataset = Dataset.range(1).map(lambda _: tf.io.read_file(str(path)))
    with pytest.raises(FileNotFoundError, match="file"):
        values(dataset)
    path.write_bytes(b"\0now")
    assert values(dataset) == [b"\0now"]


def test_an_op_that_fails_on_a_file_names_it(tmp_path):
    path = tmp_path / "page.jpg"
    path.write_text("<!DOCTYPE html><html></html>")
    contents = Dataset.from_tensors(str(path)).map(tf.io.read_file)
    for dataset in (contents, contents.cache().batch(1).unbatch()):
        with pytest.raises(tf.errors.OpError, match=r"page\.jpg"):
            values(dataset.map(tf.io.decode_jpeg))
    with pytest.raises(tf.errors.OpError, match=r"page\.jpg"):
        tf.io.decode_image(tf.io.read_file(path))


def test_ignore_errors_is_quiet_unless_asked(capfd):
    failing = Dataset.range(4).map(lambda i: tf.gather([5, 6, 7], i))
    assert values(failing.ignore_errors()) == [5, 6, 7]
    assert capfd.readouterr().err == ""
    assert values(failing.ignore_errors(log_warning=True)) == [5, 6, 7]
    assert "value 3 of range#0" in capfd.readouterr().err
