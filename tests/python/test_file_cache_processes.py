"""File caches and saves under kills, full disks and other processes, all forked from one driver."""

import textwrap

import pytest

DRIVER = """
import pathlib, random, resource, shutil, signal, traceback

ROOT = pathlib.Path(os.environ["ROOT"])
KIND = os.environ["KIND"]
LENGTH, WIDTH = 96, 1 << 16


def source(width=WIDTH):
    # Each element says which it is and which draw made it. The stream's order is a draw too.
    ds = Dataset.range(LENGTH)
    if KIND == "stream":
        ds = ds.shuffle(LENGTH)
    return ds.map(lambda i: (i, tf.random.uniform([], 0, 2**62, tf.int64), tf.fill([width], i)))


def summary(ds):
    rows = []
    for i, draw, filled in ds.as_numpy_iterator():
        assert filled[0] == filled[-1] == i
        rows.append((int(i), int(draw)))
    return rows


def check_whole(width=WIDTH):
    cached = summary(source(width).cache(ROOT / "c"))
    assert sorted(i for i, _ in cached) == list(range(LENGTH))
    return cached


def start(body):
    if pid := os.fork():
        return pid
    try:
        body()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def finish(pid):
    assert os.waitpid(pid, 0)[1] == 0


def files(pattern="*"):
    return {path: path.stat().st_ino for path in ROOT.rglob(pattern) if path.is_file()}


def stored_bytes():
    return sum(path.stat().st_size for path in files())
"""


@pytest.fixture(params=["indexable", "stream"])
def drive(request, scripts, tmp_path):
    def run(code):
        (tmp_path / "root").mkdir()
        return scripts.quiet(
            DRIVER + textwrap.dedent(code),
            timeout=200,
            ROOT=str(tmp_path / "root"),
            KIND=request.param,
        )

    return run


def test_a_writer_is_killed_at_any_moment(drive):
    drive("""
        width = 1 << 9

        def fill_in_steps():
            ds = source(width).cache(ROOT / "c")
            for count in range(8, LENGTH + 9, 8):  # Each iterator leaves a chunk.
                summary(ds.take(count))

        began = time.monotonic()
        finish(start(fill_in_steps))
        duration = time.monotonic() - began
        expected, partial = check_whole(width), 0
        for _ in range(2000):
            # The seeds stay, so every trial must end with the same draws.
            for folder in ROOT.glob("c.feedline/*/"):
                if folder.is_dir():
                    shutil.rmtree(folder)
            pid = start(fill_in_steps)
            time.sleep(random.uniform(0, duration))
            os.kill(pid, signal.SIGKILL)
            was_killed = os.waitpid(pid, 0)[1] != 0
            finished = files("chunk-*")
            is_partial = bool(finished) and not files("length")
            partial += is_partial
            duration *= 0.8 if not was_killed else 1 if finished else 1.1

            assert check_whole(width) == expected
            assert finished.items() <= files("chunk-*").items()
            assert stored_bytes() < LENGTH * width * 8 * 1.05, files()
            assert len(source(width).cache(ROOT / "c")) == LENGTH
            assert not files("*draft*") or not is_partial
            if partial == 100:
                break
        assert partial == 100
    """)


def test_the_disk_fills(drive):
    drive("""
        summary(source().cache(ROOT / "c").take(4))
        finished = files("chunk-*")

        def fill():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
            try:
                summary(source().cache(ROOT / "c").ignore_errors())
            except tf.errors.UnavailableError as error:
                assert "cannot write" in str(error) and "chunk-1" in str(error), error
            else:
                raise AssertionError("nothing was raised")

        finish(start(fill))
        assert files("chunk-*") == finished and not files("*draft*")
        assert check_whole() == check_whole()
        assert finished.items() < files("chunk-*").items()
    """)


def test_processes_fill_one_cache(drive):
    drive("""
        def fill(name, ds=None):
            rows = summary(ds or source().cache(ROOT / "c"))
            (ROOT.parent / name).write_text(json.dumps(rows))

        def stall():
            iterator = iter(source().cache(ROOT / "c"))
            next(iterator)
            os.kill(os.getpid(), signal.SIGSTOP)
            assert len(list(iterator)) == LENGTH - 1

        stopped = start(stall)
        os.waitpid(stopped, os.WUNTRACED)
        inherited = source().cache(ROOT / "c")
        begun = iter(inherited)
        next(begun)
        children = [start(lambda: fill("a")), start(lambda: fill("b", inherited))]
        assert len(list(begun)) == LENGTH - 1
        for child in children:
            finish(child)
        os.kill(stopped, signal.SIGCONT)
        finish(stopped)
        expected = json.dumps(check_whole())
        assert [(ROOT.parent / name).read_text() for name in "ab"] == [expected] * 2
        assert stored_bytes() < LENGTH * WIDTH * 8 * 1.01
    """)


def test_processes_never_mix_two_runs_of_a_generator(scripts, tmp_path):
    code = """
        def make():
            ds = Dataset.from_generator(lambda: [os.getpid()] * 40, output_signature=INT)
            return ds.map(lambda x: tf.fill([WIDTH], x)).cache(ROOT / "c", version=1)

        def read():
            assert len({int(row[0]) for row in make().as_numpy_iterator()}) == 1

        def die():
            for index, _ in enumerate(make()):
                if index == 30:
                    os.kill(os.getpid(), signal.SIGKILL)

        for _ in range(3):
            os.waitpid(start(die), 0)
        assert len(files("chunk-*")) == 1
        for child in [start(read) for _ in range(3)]:
            finish(child)
        read()
        assert stored_bytes() < 40 * WIDTH * 8 * 1.01
    """
    scripts.quiet(DRIVER + textwrap.dedent(code), ROOT=str(tmp_path), KIND="")


def test_a_killed_or_failed_save_loses_nothing(scripts, tmp_path):
    code = """
        def save_and_die():
            def die_late(i):
                if i == 40:
                    os.kill(os.getpid(), signal.SIGKILL)
                return True

            ds = source().filter(lambda i, *_: tf.numpy_function(die_late, [i], tf.bool))
            ds.save(ROOT / "s")

        def save_to_a_full_disk():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
            try:
                source().save(ROOT / "s")
            except tf.errors.UnavailableError as error:
                assert "save: cannot write" in str(error), error
            else:
                raise AssertionError("nothing was raised")

        os.waitpid(start(save_and_die), 0)
        try:
            Dataset.load(ROOT / "s")
        except tf.errors.FailedPreconditionError as error:
            print("unfinished" in str(error))
        Dataset.range(3).save(ROOT / "s")
        os.waitpid(start(save_and_die), 0)
        finish(start(save_to_a_full_disk))
        print([int(x) for x in Dataset.load(ROOT / "s")], len(files("chunk-*")))
    """
    output = scripts.quiet(DRIVER + textwrap.dedent(code), ROOT=str(tmp_path), KIND="")
    assert output == "True\n[0, 1, 2] 1\n"


def test_a_large_cache_streams(drive):
    growth = drive("""
        def peak():
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10

        options = tf.data.Options()
        options.autotune.ram_budget = 8 << 20
        ds = source().repeat(6).cache(ROOT / "c").shuffle(500).repeat(2).with_options(options)
        before = peak()
        assert len(summary(ds)) == 12 * LENGTH
        print(peak() - before, stored_bytes() >> 20)
        shutil.rmtree(ROOT)
    """)
    grown, stored = map(int, growth.split())
    assert grown < stored / 2
