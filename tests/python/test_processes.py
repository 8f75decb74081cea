"""`executors.Processes`, and what executors share."""

import os
import random
import signal
import subprocess
import threading

import numpy as np
import psutil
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
        if np.asarray(i) == stuck_at:
            time.sleep(600)
        return Pair(np.int64(os.getpid()), np.dot(scale, [i, i, i]))
    options = tf.data.Options()
    options.executor = tf.executors.Processes(2)
    stuck_at = 3
    import warnings
    warnings.simplefilter("ignore", tf.errors.SlowPathWarning)
    iterator = iter(Dataset.range(9).with_options(options).map(function, 2))
    got = [next(iterator) for _ in range(2)]
    assert [int(each.value) for each in got] == [0, 3] and got[0].pid != os.getpid()
    import psutil
    print(*(child.pid for child in psutil.Process().children()), flush=True)
"""


def test_a_script_ends_quietly_while_a_worker_is_stuck(scripts):
    shared_memory = set(os.listdir("/dev/shm"))
    pids = scripts.quiet(SCRIPT).split()
    assert len(pids) == 2
    assert not any(psutil.pid_exists(int(pid)) for pid in pids)
    assert set(os.listdir("/dev/shm")) <= shared_memory


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_their_program(scripts, number):
    command = scripts.command(SCRIPT + "    list(iterator)\n")
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, start_new_session=True) as program:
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
