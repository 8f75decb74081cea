"""`executors.Processes`, and what executors share."""

import importlib
import os
import random
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from executor_suite import ExecutorSuite, in_python, is_gone, on, plain

import feedline as tf

Dataset = tf.data.Dataset
Processes = tf.executors.Processes


class TestProcesses(ExecutorSuite):
    executor = Processes


def test_pythons_own_draws_follow_the_element():
    tf.random.set_seed(1)
    drawn = in_python(Dataset.range(30), lambda _: np.random.rand() + random.random(), tf.float64)
    first, second = (plain(on(Processes(n), drawn).iterator(epoch=0)) for n in (1, 2))
    assert first == second
    assert len({value for (value,) in first}) == 30


def test_a_function_that_cannot_be_sent_is_named():
    lock = threading.Lock()
    dataset = on(Processes(1), in_python(Dataset.range(2), lambda i: (lock, i)[1]))
    with pytest.raises(ValueError, match=r"map#1\(call\): .* cannot be sent.*lock"):
        next(iter(dataset))


def test_a_file_cache_notices_a_file_that_a_worker_read(tmp_path):
    def contents():
        files = Dataset.from_tensors(str(tmp_path / "file")).map(tf.io.read_file)
        return plain(on(Processes(1), files.cache(str(tmp_path / "cache"))))

    for text in (b"one", b"other"):
        (tmp_path / "file").write_bytes(text)
        assert contents() == [[text]]


SCRIPT = """
    import collections
    Pair = collections.namedtuple("Pair", "pid value")
    calls, scale = 0, np.arange(3)
    def function(i):
        global calls
        calls += 1
        if np.asarray(i) > 1:
            open(mark, "w").close()
            time.sleep(600)
        return Pair(np.int64(os.getpid()), np.dot(scale, [i, i, i]))
    options = tf.data.Options()
    options.executor = tf.executors.Processes(2)
    mark = __file__ + ".stuck"
    import warnings
    warnings.simplefilter("ignore", tf.errors.SlowPathWarning)
    iterator = iter(Dataset.range(1, 9).with_options(options).map(function, 2))
    first = next(iterator)
    assert first.value == 3 and first.pid != os.getpid()
    while not os.path.exists(mark):
        time.sleep(0.01)
    import psutil
    print(*(child.pid for child in psutil.Process().children()), flush=True)
"""


def test_a_script_ends_quietly_while_a_worker_is_stuck(scripts):
    shared_memory = set(os.listdir("/dev/shm"))
    pids = scripts.quiet(SCRIPT).split()
    assert len(pids) == 2
    assert all(is_gone(int(pid)) for pid in pids)
    assert set(os.listdir("/dev/shm")) <= shared_memory


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_their_program(scripts, launch, number):
    command = scripts.command(SCRIPT + "    list(iterator)\n")
    pipe = subprocess.PIPE
    program = launch(command, stdout=pipe, stderr=pipe, start_new_session=True)
    pids = program.stdout.readline().split()
    os.killpg(program.pid, number)
    errors = program.communicate(timeout=30)[1]
    assert errors.count(b"Traceback") == (number == signal.SIGINT)
    assert len(pids) == 2
    assert all(is_gone(int(pid)) for pid in pids)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Processes(0), "from 1 to 4096"),
        (lambda: Processes(1, timeout=0), "more than 0 seconds"),
        (lambda: on("ray", Dataset.range(1)), r"must be executors.Processes\(n\)"),
    ],
)
def test_bad_arguments(build, message):
    with pytest.raises(ValueError, match=message):
        build()


MODULE = """
import numpy as np
SCALE, random = 1, np.random.default_rng(0)
def scaled(i):
    return i * SCALE
class Items:
    offset = 0
    def __len__(self):
        return 40
    def __getitem__(self, i):
        return scaled(i) + self.offset, random.random()
class Late(Items):
    def __getitem__(self, i):
        if i == 30:
            import only_here
        return i
"""


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    (tmp_path / "own_module.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("own_module")
    del sys.modules["own_module"]


def test_what_the_program_set_in_its_own_module_reaches_the_workers(own_module):
    own_module.SCALE, own_module.Items.offset = 10, 1
    got = plain(on(Processes(2), Dataset.from_indexable(own_module.Items())))
    assert [number for number, _ in got] == list(range(1, 400, 10))
    assert len({draw for _, draw in got}) == 40


def test_an_import_inside_a_method_is_checked_first(own_module, monkeypatch):
    monkeypatch.setitem(sys.modules, "only_here", own_module)
    with pytest.raises(RuntimeError, match="imports 'only_here', which is missing"):
        next(iter(on(Processes(1), Dataset.from_indexable(own_module.Late()))))


def test_an_import_that_fails_later_is_not_skipped():
    late = in_python(Dataset.range(2), lambda _: __import__("no_such" + "_module"))
    with pytest.raises(RuntimeError, match=r"worker 0: .*no_such_module"):
        list(on(Processes(1), late.ignore_errors()))


def test_an_exception_keeps_its_cause_and_what_can_be_pickled():
    def fail(_):
        try:
            open("/no/such/file")  # noqa: SIM115
        except OSError as cause:
            error = ValueError("outer")
            error.lock, error.number = threading.Lock(), 5
            raise error from cause

    with pytest.raises(ValueError, match="outer") as caught:
        list(on(Processes(1), in_python(Dataset.range(1), fail)))
    assert (caught.value.number, caught.value.__cause__.filename) == (5, "/no/such/file")


def test_workers_start_though_standard_input_is_closed(scripts):
    code = """
        os.close(0)
        options = tf.data.Options()
        options.executor = tf.executors.Processes(1)
        print(int(next(iter(Dataset.range(3, 5).map(tf.square).with_options(options)))))
    """
    assert scripts.quiet(code) == "9\n"
