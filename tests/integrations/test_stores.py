"""Every reader and writer, on an S3 server, a GCS emulator and fsspec's own file systems."""

import functools
import http.server
import json
import threading
import uuid

import numpy as np
import pytest
from executor_suite import tables_in
from stores import configured, gcs_bucket, gcs_server, s3_bucket, s3_server  # noqa: F401

import feedline as tf

gfile, errors, Dataset = tf.io.gfile, tf.errors, tf.data.Dataset
RECORDS = [np.random.default_rng(i).bytes(10_000) for i in range(30)]


@pytest.fixture(params=["s3", "gcs", "memory", "file"])
def top(request, tmp_path):
    before = tf.io.get_store_options()
    tf.io.set_store_options(block_bytes=64 << 10)
    if request.param in ("s3", "gcs"):
        yield request.getfixturevalue(f"{request.param}_bucket")
    else:
        yield (
            f"memory://{uuid.uuid4().hex}"
            if request.param == "memory"
            else (tmp_path / "top").as_uri()
        )
    tf.io.set_store_options(**before)


def listed(dataset):
    return list(dataset.as_numpy_iterator())


def put(url, content):
    with gfile.GFile(url, "wb") as file:
        file.write(content)
    return url


def write_records(url, records, compression=None):
    with tf.io.TFRecordWriter(url, compression) as writer:
        for record in records:
            writer.write(record)
    return url


def test_records(top):
    plain = write_records(f"{top}/plain.rec", RECORDS)
    write_records(f"{top}/zipped.rec", RECORDS[:5], "GZIP")
    write_records(f"{top}/empty.rec", [])
    files = Dataset.list_files(f"{top}/*.rec", shuffle=False)
    assert listed(tf.data.TFRecordDataset(files)) == RECORDS + RECORDS[:5]

    indexed = tf.data.TFRecordDataset(plain).global_shuffle(seed=0)
    assert listed(indexed) != RECORDS and sorted(listed(indexed)) == sorted(RECORDS)
    write_records(plain, RECORDS[::-1])
    with pytest.raises(errors.DataLossError, match="changed"):
        listed(indexed)


def test_text_and_images(top):
    table = put(f"{top}/a b.csv", "x,y\n1,one\n2,two\n")
    assert listed(tf.data.TextLineDataset(table))[1:] == [b"1,one", b"2,two"]
    assert listed(tf.datasets.csv(f"{top}/*.csv")) == [{"x": 1, "y": b"one"}, {"x": 2, "y": b"two"}]
    words = tf.lookup.TextFileInitializer(table, tf.string, -2, tf.int64, -1)
    assert tf.lookup.StaticHashTable(words, -1).lookup(tf.constant("2,two")).numpy() == 2

    for value, name in enumerate(["cat/1.png", "cat/more/0.png", "dog/1.png", "dog/.hidden.png"]):
        put(f"{top}/pets/{name}", tf.io.encode_png(np.full((2, 2, 3), value, np.uint8)).numpy())
    pets = tf.datasets.image_folder(f"{top}/pets/")
    assert pets.class_names == ["cat", "dog"]
    assert [(image.max(), label) for image, label in listed(pets)] == [(0, 0), (1, 0), (2, 1)]


@pytest.mark.parametrize("name", ["parquet", "webdataset", "jsonl"])
def test_formats_with_columns(top, tmp_path, name):
    tables_in(tmp_path)
    for part in range(2):
        gfile.copy(tmp_path / name, f"{top}/part-{part}")
    rows = getattr(tf.datasets, name)(f"{top}/part-*")
    assert [int(row["n"]) for row in listed(rows)] == [*range(40)] * 2

    shuffled = rows.shuffle(9, seed=1, reshuffle_each_iteration=False)
    with shuffled.as_numpy_iterator() as first:
        start = [next(first) for _ in range(30)]
        state = first.state_dict()
    resumed = shuffled.as_numpy_iterator()
    resumed.load_state_dict(state)
    assert start + list(resumed) == listed(shuffled)


def test_gfile(top, tmp_path):
    gfile.makedirs(f"{top}/a/b")
    path = put(f"{top}/a/b/c", "one\n")
    with gfile.GFile(path, "a") as file:
        file.write("two\n")
        file.flush()
        assert gfile.stat(path).length == 8 and gfile.stat(path).mtime_nsec > 0
    with gfile.GFile(path) as file:
        file.seek(4)
        assert file.readlines() == ["two\n"]
    assert gfile.isdir(f"{top}/a") and not gfile.isdir(path) and not gfile.exists(f"{top}/a/x")

    gfile.copy(path, tmp_path / "copy")
    gfile.copy(tmp_path / "copy", f"{top}/a/d")
    with pytest.raises(errors.InvalidArgumentError, match="inside"):
        gfile.rename(f"{top}/a", f"{top}/a/inner")
    gfile.rename(f"{top}/a", f"{top}/z")
    assert list(gfile.walk(f"{top}/z")) == [(f"{top}/z", ["b"], ["d"]), (f"{top}/z/b", [], ["c"])]
    assert gfile.GFile(f"{top}/z/d").read() == "one\ntwo\n" and not gfile.exists(path)
    gfile.remove(f"{top}/z/d")
    assert gfile.glob(f"{top}/*/*/?") == [f"{top}/z/b/c"]
    gfile.rmtree(f"{top}/z")
    assert gfile.glob(f"{top}/z/*/*") == []
    with pytest.raises(errors.NotFoundError, match=f"{top}/z/d"):
        gfile.GFile(f"{top}/z/d").read()


def test_save_and_load(top):
    with pytest.raises(errors.NotFoundError, match="no saved dataset"):
        Dataset.load(f"{top}/saved")
    for count in (100, 7):
        Dataset.range(count).save(f"{top}/saved")
        assert listed(Dataset.load(f"{top}/saved/")) == list(range(count))
    assert len(gfile.glob(f"{top}/saved/saved-*/*")) == 1
    with pytest.raises(errors.UnimplementedError, match=r"snapshot: .* file locks"):
        Dataset.range(1).snapshot(top)


def prepare(folder):
    package = "tensorflow_datasets.core.features"
    label = {"pythonClassName": f"{package}.ClassLabel", "classLabel": {"numClasses": "2"}}
    features = {
        "pythonClassName": f"{package}.FeaturesDict",
        "featuresDict": {"features": {"y": label}},
    }
    gfile.makedirs(folder)
    put(f"{folder}/features.json", json.dumps(features))
    put(f"{folder}/y.labels.txt", "no\nyes\n")
    splits = [{"name": "train", "shardLengths": ["3"]}]
    put(f"{folder}/dataset_info.json", json.dumps({"name": "toy", "splits": splits}))
    rows = ({"y": tf.train.Feature(int64_list={"value": [y]})} for y in (1, 0, 1))
    examples = (tf.train.Example(features={"feature": row}).SerializeToString() for row in rows)
    write_records(f"{folder}/toy-train.tfrecord-00000-of-00001", examples)


def check_toy(data_dir):
    dataset, info = tf.datasets.load("toy", split="train[1:]", data_dir=data_dir, with_info=True)
    assert listed(dataset) == [{"y": 0}, {"y": 1}] and info.features["y"].names == ["no", "yes"]
    builder = tf.datasets.builder_from_directory(f"{data_dir}/toy/1.0.0")
    assert len(listed(builder.as_dataset("train"))) == 3


def test_a_prepared_dataset(top):
    prepare(f"{top}/toy/1.0.0")
    check_toy(top)
    with pytest.raises(errors.NotFoundError, match=r"which has \['toy:1\.0\.0'\]"):
        tf.datasets.load("toy:2.0.0", data_dir=top)


def test_a_folder_on_a_plain_web_server(tmp_path):
    prepare(f"{tmp_path}/toy/1.0.0")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            check_toy(f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()


def test_raw_files_in_a_bucket(s3_bucket):  # noqa: F811
    put(f"{s3_bucket}/MRPC/dev.tsv", "Quality\t#1 ID\t#2 ID\t#1 String\t#2 String\n1\t5\t6\ta\tb\n")
    rows = tf.datasets.load("glue/mrpc", split="validation", data_dir=s3_bucket, download=False)
    assert listed(rows) == [{"idx": 0, "label": 1, "sentence1": b"a", "sentence2": b"b"}]


def test_a_listing_of_several_pages(s3_bucket, s3_server):  # noqa: F811
    urls = [put(f"{s3_bucket}/{number}", "") for number in range(7)]
    with configured("s3", **s3_server, s3_additional_kwargs={"MaxKeys": 2}):
        assert gfile.glob(f"{s3_bucket}/*") == urls


def test_a_writer_that_is_collected_on_the_thread_that_uploads(scripts, tmp_path):
    code = f"""
        from feedline._stores import service
        writers = [tf.io.TFRecordWriter("{(tmp_path / "out").as_uri()}")]
        writers[0].write(b"last")
        async def drop(driver):
            writers.clear()
        service.current().run("drop", "file://", drop)
    """
    assert scripts.quiet(code, timeout=30) == ""
    assert listed(tf.data.TFRecordDataset(tmp_path / "out")) == [b"last"]


def test_a_wrong_secret_is_denied_and_not_shown(s3_bucket, s3_server):  # noqa: F811
    url = put(f"{s3_bucket}/a", "a")
    with configured("s3", **s3_server | {"secret": "hunter2"}):
        for call in (tf.io.read_file, gfile.exists, lambda url: put(url, "b")):
            with pytest.raises(errors.PermissionDeniedError, match=url) as caught:
                call(url)
            assert "hunter2" not in str(caught.value) and caught.value.__cause__ is None


def test_a_new_process_is_quiet_and_uploads_at_exit(s3_bucket, gcs_bucket, scripts):  # noqa: F811
    write_records(f"{gcs_bucket}/in", RECORDS[:3])
    code = f"""
        writer = tf.io.TFRecordWriter("{s3_bucket}/out")
        file = tf.io.gfile.GFile("{gcs_bucket}/n", "w")
        file.write("")
        for record in tf.data.TFRecordDataset("{gcs_bucket}/in"):
            writer.write(record.numpy())
            file.write("x")
    """
    assert scripts.quiet(code) == ""
    assert listed(tf.data.TFRecordDataset(f"{s3_bucket}/out")) == RECORDS[:3]
    assert gfile.GFile(f"{gcs_bucket}/n").read() == "xxx"


def test_workers_read_from_a_store(s3_bucket):  # noqa: F811
    with tf.io.TFRecordWriter(f"{s3_bucket}/records") as writer:
        for record in RECORDS:
            writer.write(record)
    options = tf.data.Options()
    options.executor = tf.executors.Processes(2)
    records = tf.data.TFRecordDataset(f"{s3_bucket}/records").global_shuffle(seed=0)
    starts = records.map(lambda record: tf.strings.substr(record, 0, 9)).with_options(options)
    assert sorted(starts.as_numpy_iterator()) == sorted(record[:9] for record in RECORDS)


def test_removing_and_moving_touch_only_what_is_named(tmp_path):
    top = f"memory://{uuid.uuid4().hex}"
    for path in (f"{top}/r[1]/k", f"{top}/r1/k", str(tmp_path / "a")):
        with gfile.GFile(path, "w") as file:
            file.write("kept")
    gfile.rmtree(f"{top}/r[1]")
    assert [gfile.exists(f"{top}/{name}/k") for name in ("r[1]", "r1")] == [False, True]
    gfile.copy(f"file://{tmp_path}/a", tmp_path / "a", overwrite=True)
    with pytest.raises(errors.InvalidArgumentError, match="itself"):
        gfile.rename(f"file://{tmp_path}/a", f"file://{tmp_path}/./a", overwrite=True)
    with pytest.raises(errors.InvalidArgumentError, match="chain"):
        tf.io.read_file(f"file://{tmp_path}/a::b")
    assert (tmp_path / "a").read_text() == "kept"
