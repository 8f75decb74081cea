"""The bottleneck, and the HTML report. Every pipeline here is lopsided by far."""

import json
import os
import threading
import time
from html.parser import HTMLParser

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset
INT = tf.TensorSpec([], tf.int64)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self.text, self._row = [], [], "", None
        self.feed(path.read_bytes().decode())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "tr":
            self._row = [dict(attributes).get("class")]
            self.rows.append(self._row)
        elif tag in ("th", "td"):
            self._row.append("")

    def handle_endtag(self, tag):
        if tag == "tr":
            self._row = None

    def handle_data(self, data):
        self.text += data
        if self._row and len(self._row) > 1:
            self._row[-1] += data.strip()


def slow(number):
    time.sleep(0.005)
    return number


def slow_map(number):
    return tf.numpy_function(slow, [number], tf.int64)


def read(dataset):
    iterator = dataset.as_numpy_iterator()
    for _ in iterator:
        pass
    return iterator


def bottleneck(dataset):
    found = read(dataset).stats()["bottleneck"]
    return found["stage"], found["op"], " ".join(found["advice"])


def test_ordered_python_is_told_to_run_in_parallel():
    stage, op, advice = bottleneck(Dataset.range(20).map(slow_map).batch(2))
    assert (stage, op) == ("map#1(slow_map)", "call")
    assert "num_parallel_calls=tf.data.AUTOTUNE" in advice
    assert "End the pipeline with prefetch" in advice


def test_a_batch_is_not_blamed_for_waiting_its_turn_at_python():
    stage, _, advice = bottleneck(Dataset.range(24).map(slow_map, 1).batch(4).prefetch(4))
    assert stage == "map#1(slow_map)"
    assert "End the pipeline with prefetch" not in advice


def test_a_generator_inside_flat_map():
    def inner(_):
        return Dataset.from_generator(lambda: map(slow, range(5)), output_signature=INT)

    stage, op, advice = bottleneck(Dataset.range(4).flat_map(inner).batch(2))
    assert (stage.partition("#")[0], op) == ("from_generator", None)
    assert "interleave with num_parallel_calls" in advice


def test_a_filter_that_drops_costly_elements():
    ds = Dataset.range(60).map(slow_map, 4).filter(lambda x: x % 30 == 0)
    found = read(ds).stats()["bottleneck"]
    assert "filter#2(lambda) drops 97% of the elements" in found["summary"]
    assert found["advice"][0].startswith("Move filter#2(lambda) before map#1(slow_map)")


def test_a_cache_is_cold_only_once():
    ds = Dataset.range(20).map(slow_map).cache()
    stage, _, advice = bottleneck(ds)
    assert stage == "map#1(slow_map)"
    assert advice.startswith("This run was filling cache#2")
    assert bottleneck(ds)[0] != stage


def test_reads_and_copies_count_for_their_stages(tmp_path, write_records):
    Dataset.range(50).save(str(tmp_path / "saved"))
    records = write_records(tmp_path / "records", [b"one", b"two"])
    for ds, number in [
        (Dataset.load(str(tmp_path / "saved")), 0),
        (tf.data.TFRecordDataset(str(records)).indexed(), 0),
        (Dataset.from_tensor_slices(np.ones((4, 1000))).batch(4), 1),
    ]:
        iterator = iter(ds.take(1))
        next(iterator)
        assert iterator.stats()["stages"][number]["seconds"] > 0


def test_a_slow_loop_is_not_the_pipelines_fault():
    iterator = iter(Dataset.range(10))
    for _ in iterator:
        time.sleep(0.03)
    stats = iterator.stats()
    assert stats["bottleneck"]["stage"] is None
    assert stats["bottleneck"]["summary"].startswith("The pipeline is not the bottleneck")
    assert stats["seconds"] - stats["wait_seconds"] >= 0.29


def test_the_time_after_the_last_next_does_not_count():
    iterator = iter(Dataset.range(100).map(slow_map))
    next(iterator)
    before = iterator.stats()["seconds"]
    time.sleep(0.01)
    assert iterator.stats()["seconds"] == before >= 0.005
    iterator.load_state_dict(iterator.state_dict())
    assert (iterator.stats()["seconds"], iterator.stats()["wait_seconds"]) == (0, 0)


def test_a_call_that_hangs_is_named_and_the_broken_wait_counts():
    released = threading.Event()

    def stuck():
        released.wait()
        yield 1

    options = tf.data.Options()
    options.stall_timeout = 0.2
    iterator = iter(Dataset.from_generator(stuck, output_signature=INT).with_options(options))
    try:
        with pytest.raises(tf.errors.DeadlineExceededError):
            next(iterator)
        stats = iterator.stats()
    finally:
        released.set()
    assert stats["wait_seconds"] >= 0.2
    assert stats["bottleneck"]["stage"] == "from_generator#0"
    assert "Python generator stuck to return" in stats["bottleneck"]["summary"]


def test_the_page_agrees_with_stats(tmp_path):
    iterator = read(Dataset.range(20).map(slow_map).batch(2).prefetch(1))
    iterator.report(tmp_path / "report.html")
    page, stats = Page(tmp_path / "report.html"), json.loads(json.dumps(iterator.stats()))
    for sentence in [stats["bottleneck"]["summary"], *stats["bottleneck"]["advice"]]:
        assert sentence in page.text
    assert [(row[0], row[1], row[4]) for row in page.rows if row[0] and row[0] != "hint"] == [
        ("stage", "range#0", "20"),
        ("stage", "map#1(slow_map)", "20"),
        ("op hot", "call", "20"),
        ("stage", "batch#2", "10"),
    ]
    assert page.rows[-1][:2] == ["hint", "prefetch 1"]
    assert stats["stages"][2]["peak_buffered_bytes"] >= 16
    assert 1 <= sum(tag == "rect" for tag, _ in page.tags) <= 128


def test_it_reports_before_the_start_and_after_close(tmp_path):
    path = tmp_path / "new" / "report.html"
    iterator = iter(Dataset.range(3))
    iterator.report(str(path))
    assert "Nothing has been read yet" in Page(path).text
    next(iterator)
    iterator.close()
    iterator.report(path)
    assert "only 1 element," in Page(path).text
    assert os.listdir(path.parent) == ["report.html"]


def test_user_text_stays_text(tmp_path):
    def function(x):
        return x + 1

    function.__name__ = "f</style><script>\"'&lt;\x1b\u202e https://me:pw9@h/"
    folder = os.fsencode(tmp_path) + b"/<img src=x onerror=f()>\xff"
    ds = Dataset.range(9).map(function).map(slow_map).cache(os.fsdecode(folder), version="1")
    iterator = read(ds)
    iterator.report(tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert "map#1(f</style><script>\"'&lt;\\x1b\\u202e https://***@h/)" in page.text
    assert "<img src=x onerror=f()>\\xff" in page.text
    assert "pw9" not in page.text + str(iterator.stats()) + repr(ds) + repr(iterator)
    assert not {"script", "img", "a", "link"} & {tag for tag, _ in page.tags}
    (policy,) = [given["content"] for _, given in page.tags if "http-equiv" in given]
    assert policy.startswith("default-src 'none';")


@pytest.mark.parametrize(
    ("path", "error", "text"),
    [
        (None, TypeError, "expected a path, got NoneType"),
        ("", ValueError, "local file"),
        ("s3://me:pw@bucket/report.html", ValueError, r"local file, got 's3://\*\*\*@bucket"),
        ("a\0b", ValueError, "NUL|null|zero"),
    ],
)
def test_a_bad_path(path, error, text):
    with pytest.raises(error, match=text):
        iter(Dataset.range(1)).report(path)


def test_a_failed_report_leaves_no_file(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(tf.errors.OpError, match="folder"):
        iter(Dataset.range(1)).report(tmp_path / "folder")
    assert os.listdir(tmp_path) == ["folder"]


def test_a_report_replaces_no_link_or_pipe(tmp_path):
    iterator = iter(Dataset.range(1))
    (tmp_path / "link").symlink_to("target")
    for _ in range(2):  # The target is there the second time.
        iterator.report(tmp_path / "link")
        assert (tmp_path / "link").is_symlink()
        assert "Feedline report" in Page(tmp_path / "target").text
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="not a regular file"):
        iterator.report(tmp_path / "pipe")
    assert (tmp_path / "pipe").is_fifo()


def test_a_report_is_written_to_a_device(tmp_path):
    null = tmp_path / "null"  # A copy, since a failure would replace it.
    try:
        os.mknod(null, os.stat(os.devnull).st_mode, os.stat(os.devnull).st_rdev)
        null.write_text("")
    except PermissionError:
        pytest.skip("this user cannot make a device here")
    iter(Dataset.range(1)).report(null)
    assert null.is_char_device()


def test_the_size_of_a_batch_leaves_out_those_not_yet_computed(tmp_path):
    batches = Dataset.from_tensors(np.zeros(256, np.uint8)).repeat().batch(2)
    iterator = iter(batches.shuffle(1000))
    next(iterator)
    iterator.close()
    iterator.report(tmp_path / "report.html")
    rows = Page(tmp_path / "report.html").rows
    assert [row[7] for row in rows if row[:2] == ["stage", "batch#2"]] == ["512 B"]
