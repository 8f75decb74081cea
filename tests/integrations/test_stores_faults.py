"""Reading from a store that misbehaves, and what reading asks of a store."""

import base64
import itertools
import json
import signal
import ssl
import subprocess
import threading
import traceback

import fsspec
import numpy as np
import pytest
from stores import FaultyServer, configured, faulty_server  # noqa: F401

import feedline as tf

gfile, errors = tf.io.gfile, tf.errors
BLOCK = 64 << 10
RECORDS = [np.random.default_rng(i).bytes(1000) for i in range(1000)]


@pytest.fixture
def encode(tmp_path):
    def encode(records):
        with tf.io.TFRecordWriter(tmp_path / "encoded") as writer:
            for record in records:
                writer.write(record)
        return (tmp_path / "encoded").read_bytes()

    return encode


@pytest.fixture
def server(faulty_server, encode):  # noqa: F811
    faulty_server.objects["/a"] = encode(RECORDS)
    before = tf.io.get_store_options()
    yield faulty_server
    tf.io.set_store_options(**before)


def records(url):
    return tf.data.TFRecordDataset(url)


def listed(dataset):
    return list(dataset.as_numpy_iterator())


def bytes_asked(server):
    return sum(end - start for _, start, end in server.requests)


@pytest.mark.parametrize("block_bytes", [BLOCK, 4 << 20])
def test_503_twice_then_a_reset_then_a_stall(server, block_bytes):
    tf.io.set_store_options(timeout=0.3, block_bytes=block_bytes)
    server.faults = [503, 503, "reset", "stall"]
    assert listed(records(f"{server.url}/a")) == RECORDS
    assert server.has_hung_up.wait(30)


@pytest.mark.parametrize("scheme", ["http", "s3", "gs"])
def test_a_retry_goes_on_from_the_last_byte(server, scheme):
    tf.io.set_store_options(timeout=0.5)
    content = server.objects["/a"]
    server.objects = dict.fromkeys(("/a", "/b/a", "/download/storage/v1/b/b/o/a"), content)
    server.tag_header = "x-goog-generation" if scheme == "gs" else "ETag"
    url = f"{server.url}/a" if scheme == "http" else f"{scheme}://b/a"
    with (
        configured("s3", endpoint_url=server.url, anon=True),
        configured("gs", endpoint_url=server.url, token="anon", project="test"),
    ):
        tf.io.read_file(url)  # Importing the library may outlast the timeout.
        server.requests, server.faults = [], [503, "stall", "stall"]
        assert tf.io.read_file(url).numpy() == content
        size = len(content)
        assert {start for _, start, _ in server.requests} == {0, size // 2, size * 3 // 4}

        server.requests, server.lasting_fault = [], 403
        with pytest.raises(errors.PermissionDeniedError, match=f"'{url}': HTTP 403"):
            listed(records(url))
        assert len(server.requests) == 1


@pytest.mark.parametrize(
    "call",
    [
        gfile.exists,
        gfile.isdir,
        lambda url: gfile.glob(f"{url}/*"),
        lambda url: listed(records(url)),
        lambda url: records(url).indexed(),
        tf.data.Dataset.load,
        lambda url: tf.datasets.load("mnist", data_dir=url, download=False),
    ],
)
@pytest.mark.parametrize(
    ("status", "kind"), [(503, errors.UnavailableError), (403, errors.PermissionDeniedError)]
)
def test_a_failure_is_not_absence(server, call, status, kind):
    tf.io.set_store_options(retries=0)
    server.lasting_fault = status
    with pytest.raises(kind, match=f"{server.url}/a.*{status}"):
        call(f"{server.url}/a")


def test_absence_and_emptiness(server):
    server.objects["/empty"], server.faults = b"", [503]
    assert gfile.exists(f"{server.url}/a") and not gfile.exists(f"{server.url}/b")
    assert listed(records(f"{server.url}/empty")) == []
    with pytest.raises(errors.NotFoundError, match="404"):
        listed(records(f"{server.url}/b"))


@pytest.mark.parametrize("use", [listed, lambda dataset: dataset.indexed()])
def test_a_failure_in_mid_file_is_not_its_end(server, use):
    tf.io.set_store_options(block_bytes=BLOCK, retries=0, read_ahead_bytes=0)
    server.before_answer = lambda start: server.faults.extend([403] * (500_000 < start < 900_000))
    with pytest.raises(errors.PermissionDeniedError):
        use(records(f"{server.url}/a"))


def test_https_needs_a_certificate_that_is_trusted(tmp_path, encode, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with FaultyServer() as secure:
        secure.socket = context.wrap_socket(secure.socket, server_side=True)
        secure.objects["/a"] = encode(RECORDS)
        url = f"https://127.0.0.1:{secure.server_port}/a"
        threading.Thread(target=secure.serve_forever, args=(0.01,)).start()
        try:
            with pytest.raises(errors.OpError, match="certificate"):
                listed(records(url))
            trusting = {"ssl": ssl.create_default_context(cafile=certificate)}
            monkeypatch.setitem(fsspec.config.conf, "https", trusting)
            assert listed(records(url)) == RECORDS
        finally:
            secure.shutdown()


def test_the_deadline_ends_retries(server):
    tf.io.set_store_options(deadline=0.3, retries=1000)
    server.lasting_fault = 503
    with pytest.raises(errors.DeadlineExceededError, match=r"no data came for 0\.3 s"):
        tf.io.read_file(f"{server.url}/a")


def test_a_changed_object_never_gives_mixed_bytes(server, encode):
    tf.io.set_store_options(block_bytes=BLOCK, read_ahead_bytes=0)
    other = encode(RECORDS[::-1])  # Its size and its records' places are the same.
    server.before_answer = lambda start: (
        500_000 < start < 900_000 and server.objects.update({"/a": other})
    )
    seen = []
    with pytest.raises(errors.DataLossError, match="changed after reading began"):
        for record in records(f"{server.url}/a").as_numpy_iterator():
            seen.append(record)
    assert seen and seen == RECORDS[: len(seen)]


def test_blocks_are_fetched_in_parallel_and_once(server):
    tf.io.set_store_options(block_bytes=BLOCK)
    together = threading.Barrier(8, timeout=30)
    server.before_answer = lambda start: BLOCK <= start <= 8 * BLOCK and together.wait()
    assert listed(records(f"{server.url}/a")) == RECORDS
    assert not together.broken
    assert bytes_asked(server) == len(server.objects["/a"]) + 4096


def test_reading_ahead_is_bounded(server):
    tf.io.set_store_options(block_bytes=BLOCK, read_ahead_bytes=2 * BLOCK)
    with gfile.GFile(f"{server.url}/a", "rb") as file:
        for _ in range(5):
            file.read(BLOCK)
        gfile.exists(f"{server.url}/a")  # It is sent after all that was asked for so far.
        assert max(end for _, _, end in server.requests) <= 7 * BLOCK


@pytest.mark.parametrize("is_cached", [False, True])
def test_any_mix_of_seeks_and_reads(server, tmp_path, is_cached):
    tf.io.set_store_options(block_bytes=50_000, read_ahead_bytes=200_000)
    tf.io.set_store_options(cache_dir=tmp_path if is_cached else "", cache_bytes=400_000)
    content, random = server.objects["/a"], np.random.default_rng(0)
    with gfile.GFile(f"{server.url}/a", "rb") as file:
        for _ in range(80):
            if random.random() < 0.3:
                file.seek(int(random.integers(len(content))))
            start, size = file.tell(), int(random.integers(150_000))
            assert file.read(size) == content[start : start + size]


def test_a_shuffled_record_costs_its_own_bytes(server):
    dataset = records(f"{server.url}/a").global_shuffle(seed=1).take(20)
    server.requests = []
    assert set(listed(dataset)) < set(RECORDS)
    assert bytes_asked(server) < 20 * 1016 + 16 * 4096


def test_a_server_with_no_ranges(server):
    tf.io.set_store_options(block_bytes=4 * BLOCK)
    server.takes_ranges = False
    assert listed(records(f"{server.url}/a")) == RECORDS


def test_the_disk_cache(server, encode, tmp_path):
    folder, url = tmp_path / "blocks", f"{server.url}/a"
    tf.io.set_store_options(block_bytes=BLOCK, cache_dir=folder)
    assert listed(records(url)) == RECORDS
    server.requests = []
    assert listed(records(url)) == RECORDS
    assert sorted(listed(records(url).global_shuffle())) == sorted(RECORDS)
    assert {(start, end) for _, start, end in server.requests} == {(0, 1)}

    block = next(folder.glob(f"*/*-{BLOCK}"))
    block.write_bytes(bytes(block.stat().st_size))
    assert listed(records(url)) == RECORDS

    tf.io.set_store_options(cache_bytes=5 * BLOCK)
    server.objects["/a"] = encode(RECORDS[::-1])
    assert listed(records(url)) == RECORDS[::-1]
    assert 0 < sum(each.stat().st_size for each in folder.glob("*/*")) <= 5 * BLOCK


@pytest.mark.parametrize("tag_header", ["ETag", None])
def test_a_file_cache_notices_a_changed_object(server, encode, tmp_path, tag_header):
    server.tag_header = tag_header

    def cached():
        return listed(records(f"{server.url}/a?sig=hunter2").cache(tmp_path / "cache"))

    assert cached() == RECORDS
    server.requests = []
    assert cached() == RECORDS and bytes_asked(server) < BLOCK
    assert not any(b"hunter2" in each.read_bytes() for each in tmp_path.glob("cache*/*/*"))
    server.objects["/a"] = encode(RECORDS[::-1])
    assert cached() == RECORDS[::-1]


def with_credentials(server, name):
    return server.url.replace("//", "//ann:hunter2@") + f"/{name}?sig=hunter2%2F%7E"


@pytest.mark.parametrize("fault", [403, 404, 503, "reset"])
@pytest.mark.parametrize(
    "call",
    [
        lambda url: listed(records(url)),
        lambda url: gfile.GFile(url).read(),
        gfile.listdir,
        tf.datasets.csv,
        tf.io.TFRecordWriter,
    ],
)
def test_errors_hold_no_credentials(server, call, fault):
    tf.io.set_store_options(retries=0)
    server.lasting_fault, server.objects["/b"] = fault, b"1"
    with pytest.raises(errors.OpError) as caught:
        call(with_credentials(server, "b"))
    error = caught.value
    assert "//***@127.0.0.1" in str(error)
    assert "hunter2" not in "".join(traceback.format_exception(error)) + repr(error.__context__)


def test_a_state_holds_no_credentials_and_resumes_elsewhere(server, scripts):
    url = with_credentials(server, "a")
    dataset = records(url).repeat().shuffle(50, seed=1)
    assert "hunter2" not in dataset.map(lambda _: tf.io.read_file(url)).explain()
    with dataset.as_numpy_iterator() as iterator:
        for _ in range(10_000):  # The first states are only a count of steps from the start.
            list(itertools.islice(iterator, 333))
            state = iterator.state_dict()
            if b"127.0.0.1" in (stored := base64.b64decode(*state.values())):
                break
        expected = b"".join(record[:4] for record in itertools.islice(iterator, 1100)).hex()
    assert b"127.0.0.1" in stored and b"hunter2" not in stored
    code = f"""
        it = tf.data.TFRecordDataset({url!r}).repeat().shuffle(50, seed=1).as_numpy_iterator()
        it.load_state_dict(json.load(sys.stdin))
        print(b"".join(next(it)[:4] for _ in range(1100)).hex())
    """
    assert scripts.quiet(code, json.dumps(state)).strip() == expected
    assert {path for path, _, _ in server.requests} == {"/a?sig=hunter2%2F%7E"}
    assert server.logins == {"Basic " + base64.b64encode(b"ann:hunter2").decode()}


def test_closing_hangs_up_on_a_stalled_read(server):
    tf.io.set_store_options(timeout=1000, deadline=1000)
    server.lasting_fault = "stall"
    iterator = iter(
        tf.data.Dataset.range(1)
        .concatenate(records(f"{server.url}/a").map(lambda _: np.int64(0)))
        .prefetch(5)
    )
    next(iterator)
    assert server.is_stalling.wait(30)
    iterator.close()
    assert server.has_hung_up.wait(30)


def test_ctrl_c_fork_and_exit_during_a_stall(server, scripts, launch):
    code = f"""
        url = "{server.url}/a"
        tf.io.set_store_options(timeout=1000, deadline=1000)
        stalled = iter(tf.data.TFRecordDataset(url))
        for wait in (
            stalled.__next__,
            lambda: tf.io.read_file(url),
            lambda: tf.data.TFRecordDataset(url).indexed(),
        ):
            try:
                wait()
            except KeyboardInterrupt:
                print("interrupted", flush=True)
        input()
        if os.fork() == 0:
            print(len(list(tf.data.TFRecordDataset(url))), flush=True)
            sys.exit()
        print(os.wait()[1], len(list(tf.data.TFRecordDataset(url))))
    """
    server.lasting_fault = "stall"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = launch(scripts.command(code), text=True, **pipes)
    arrivals = threading.Semaphore(0)
    server.before_answer = lambda start: start == 0 and arrivals.release()
    for _ in range(3):
        assert arrivals.acquire(timeout=60)
        process.send_signal(signal.SIGINT)
        assert process.stdout.readline() == "interrupted\n"
    server.lasting_fault = None
    assert process.communicate("\n", timeout=60) == ("1000\n0 1000\n", "")
    assert process.returncode == 0


def test_a_missing_package_names_its_extra(scripts):
    code = """
        assert "fsspec" not in sys.modules and "asyncio" not in sys.modules
        sys.modules["fsspec"] = None
        for call, url in [(tf.io.read_file, "s3://a/b"), (tf.io.gfile.exists, "memory://a")]:
            try:
                call(url)
            except tf.errors.UnavailableError as error:
                print(str(error).rpartition(" ")[2])
    """
    assert scripts.quiet(code) == "'feedline[s3]'\n'feedline[fsspec]'\n"


@pytest.mark.parametrize(
    "options", [{"retries": -1}, {"timeout": float("nan")}, {"block_bytes": "1"}]
)
def test_bad_options_change_nothing(options):
    before = tf.io.get_store_options()
    with pytest.raises(
        errors.InvalidArgumentError, match=f"set_store_options: {next(iter(options))}"
    ):
        tf.io.set_store_options(deadline=1, **options)
    assert tf.io.get_store_options() == before


def test_a_state_does_not_resume_on_another_version(server, encode):
    dataset = records(f"{server.url}/a").repeat()
    with dataset.as_numpy_iterator() as iterator:
        while b"127.0.0.1" not in base64.b64decode(*(state := iterator.state_dict()).values()):
            next(iterator)  # The first states are only a count of steps from the start.
    server.objects["/a"] = encode([*RECORDS[:500], bytes(1000), *RECORDS[501:]])
    resumed = iter(dataset)
    resumed.load_state_dict(state)
    with pytest.raises(errors.DataLossError):
        list(itertools.islice(resumed, 1000))


@pytest.mark.parametrize(
    "url",
    ["http://h/my file?sig=hunter2", "http://u:a hunter2@h/f", 's3://k:a/hunter2@b/"k"'],
)
def test_odd_credentials_are_hidden_too(url):
    assert "hunter2" not in str(errors.UnavailableError(f"cannot read '{url}': it is gone"))


def test_a_download_that_fails_leaves_its_target(server, tmp_path):
    tf.io.set_store_options(block_bytes=BLOCK)
    (tmp_path / "old").write_text("kept")
    server.before_answer = lambda start: start > 4 * BLOCK and setattr(server, "lasting_fault", 403)
    with pytest.raises(errors.PermissionDeniedError):
        gfile.copy(f"{server.url}/a", tmp_path / "old", overwrite=True)
    assert (tmp_path / "old").read_text() == "kept"
