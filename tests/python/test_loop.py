"""`loop.run` in one process."""

import json
import os
import random
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset


class Model:
    """Its state is every batch that it has seen."""

    def __init__(self):
        self.seen, self.loops = [], []

    def step(self, batch):
        self.seen.append(np.asarray(batch).tolist())

    def save(self, folder):
        (folder / "seen.json").write_text(json.dumps(self.seen))

    def restore(self, folder):
        self.seen = json.loads((folder / "seen.json").read_text())

    def run(self, *arguments, step=None):
        hooks = {"save": self.save, "restore": self.restore, "on_loop": self.loops.append}
        result = tf.loop.run(step or self.step, *arguments, **hooks)
        return result.steps, result.reason


def shuffled():
    return Dataset.range(20).shuffle(20, seed=1).repeat(2).batch(2)


EVERYTHING = [batch.tolist() for batch in shuffled().as_numpy_iterator()]


@pytest.mark.parametrize(
    ("max_steps", "result", "loops"),
    [
        (0, (0, "max_steps"), []),
        (4, (4, "max_steps"), [4]),
        (8, (8, "max_steps"), [8]),
        (np.float32(13), (13, "max_steps"), [8, 13]),
        (20, (20, "max_steps"), [8, 16, 20]),
        (1e3, (20, "end_of_data"), [8, 16, 20]),
        (None, (20, "end_of_data"), [8, 16, 20]),
    ],
)
def test_it_counts_steps_and_says_why_it_ended(max_steps, result, loops):
    model = Model()
    assert model.run(shuffled(), max_steps, 8.0) == result
    assert (model.seen, model.loops) == (EVERYTHING[: result[0]], loops)


def test_the_process_exits_quietly(scripts):
    code = """
        ds = Dataset.from_generator(lambda: range(10), output_signature=INT).prefetch(2)
        print(tf.loop.run(lambda _: None, ds, 99, 8), tf.loop.run(id, ds.repeat(), 99, 8))
    """
    assert scripts.quiet(code) == (
        "Result(steps=10, reason='end_of_data') Result(steps=99, reason='max_steps')\n"
    )


def test_it_resumes_and_keeps_two_checkpoints(tmp_path):
    for max_steps, result in [(5, 5), (3, 5), (17, 17), (None, 20), (None, 20)]:
        model = Model()
        assert model.run(shuffled(), max_steps, 4, tmp_path)[0] == result
        assert model.seen == EVERYTHING[:result]
    assert sorted(path.name for path in tmp_path.glob("step*")) == [
        "step-000000017",
        "step-000000020",
    ]


def test_a_failed_step_or_save_publishes_nothing(tmp_path):
    class Failing(Model):
        def save(self, folder):
            super().save(folder)
            if len(self.seen) > 4:
                (folder / "stale").touch()
                raise OSError("disk full")

    model = Model()
    with pytest.raises(ZeroDivisionError):
        model.run(
            shuffled(), 9, 4, tmp_path, step=lambda b: (model.step(b), 1 / (6 - len(model.seen)))
        )
    with pytest.raises(OSError, match="disk full"):
        Failing().run(shuffled(), 9, 4, tmp_path)
    model = Model()
    model.run(shuffled(), 9, 4, tmp_path)
    assert (model.seen, model.loops) == (EVERYTHING[:9], [8, 9])
    assert not list(tmp_path.rglob("stale"))


def test_sigterm_lets_the_step_finish_and_saves(tmp_path):
    def step(batch):
        if len(model.seen) == 5:
            os.kill(os.getpid(), signal.SIGTERM)
        model.step(batch)

    before, model = signal.getsignal(signal.SIGTERM), Model()
    assert model.run(shuffled(), None, 100, tmp_path, step=step) == (6, "signal")
    assert signal.getsignal(signal.SIGTERM) is before
    model = Model()
    model.run(shuffled(), None, 100, tmp_path)
    assert model.seen == EVERYTHING


def test_sigterm_ends_a_wait_for_data(tmp_path):
    released = threading.Event()

    def stalling():
        yield from range(3)
        if not released.is_set():
            os.kill(os.getpid(), signal.SIGTERM)
            released.wait(60)
        yield 3

    dataset = Dataset.from_generator(stalling, output_signature=tf.TensorSpec([], tf.int64))
    assert Model().run(dataset, None, 100, tmp_path) == (3, "signal")
    released.set()
    model = Model()
    assert model.run(dataset, None, 100, tmp_path) == (4, "end_of_data")
    assert model.seen == [0, 1, 2, 3]


def test_killed_at_any_moment_it_ends_with_the_same_weights(scripts, launch, tmp_path):
    command = scripts.command("""
        tf.random.set_seed(1)
        rows = Dataset.range(50).shuffle(20).map(lambda i: tf.random.normal([3]))
        weights = np.zeros(3, np.float32)
        def step(batch):
            weights[:] += (batch.numpy().mean(0) - weights) / 300
            time.sleep(0.0005)
        def restore(folder):
            weights[:] = np.load(folder / "weights.npy")
        print(flush=True)
        tf.loop.run(step, rows.repeat().batch(4), 600, 7, sys.argv[1], restore=restore,
                    save=lambda folder: np.save(folder / "weights.npy", weights))
        print(weights.tobytes().hex())
    """)
    wanted = subprocess.check_output([*command, tmp_path / "whole"])
    for _ in range(12):
        process = launch([*command, tmp_path / "killed"], stdout=subprocess.PIPE)
        process.stdout.readline()
        time.sleep(random.uniform(0, 0.06))
        process.kill()
        process.wait()
    assert subprocess.check_output([*command, tmp_path / "killed"]) == wanted


def test_two_runs_cannot_share_a_folder(tmp_path):
    with pytest.raises(tf.errors.FailedPreconditionError, match="another run is using"):
        tf.loop.run(lambda _: Model().run(shuffled(), 1, 1, tmp_path), shuffled(), 1, 1, tmp_path)


def test_a_checkpoint_that_does_not_fit_is_refused_and_kept(tmp_path):
    Model().run(shuffled(), 4, 4, tmp_path)
    with pytest.raises(ValueError, match="from another pipeline"):
        Model().run(shuffled().take(9), 8, 4, tmp_path)
    (path,) = tmp_path.rglob("iterator-0.json")
    path.write_text(path.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(tf.errors.DataLossError, match="format version 2"):
        Model().run(shuffled(), 8, 4, tmp_path)
    path.write_text("{")
    with pytest.raises(tf.errors.DataLossError, match="is damaged"):
        Model().run(shuffled(), 8, 4, tmp_path)


def test_a_checkpoint_of_format_1_opens(tmp_path):
    shutil.copytree(Path(__file__).with_name("fixtures") / "loop-v1", tmp_path / "run")
    model = Model()
    assert model.run(shuffled().distribute(1, remainder="drop"), 5, 4, tmp_path / "run")[0] == 5
    assert (model.seen, model.loops) == (EVERYTHING[:5], [4, 5])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"max_steps": 2.5}, "max_steps must be an integer"),
        ({"max_steps": -1}, "max_steps must be at least 0"),
        ({"steps_per_loop": 0}, "steps_per_loop must be at least 1"),
        ({"save": print}, "both save and restore"),
        ({"ds": [1], "checkpoint_dir": "unused"}, "a list cannot be resumed"),
        ({"step": shuffled()}, "step must be a function"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        tf.loop.run(**{"step": id, "ds": shuffled()} | arguments)


def test_a_url_is_not_taken_for_a_local_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(tf.errors.UnimplementedError, match="'memory://run' is a URL"):
        tf.loop.run(id, shuffled(), 1, checkpoint_dir="memory://run")
    assert list(tmp_path.iterdir()) == []


def test_sigterm_in_the_last_step_is_reported():
    result = tf.loop.run(lambda _: os.kill(os.getpid(), signal.SIGTERM), shuffled(), 1)
    assert (result.steps, result.reason) == (1, "signal")


def test_a_child_forked_in_a_step_can_be_terminated(scripts):
    code = """
        import multiprocessing
        def sleep(started):
            started.set()
            time.sleep(50)
        def step(_):
            forking = multiprocessing.get_context("fork")
            child = forking.Process(target=sleep, args=(started := forking.Event(),))
            child.start(), started.wait(), child.terminate(), child.join()
            print(child.exitcode)
        tf.loop.run(step, [0])
    """
    assert scripts.quiet(code) == f"{-signal.SIGTERM}\n"


def test_saved_state_is_not_dropped_for_want_of_callbacks(tmp_path):
    Model().run(shuffled(), 4, 4, tmp_path)
    with pytest.raises(tf.errors.FailedPreconditionError, match="holds saved state"):
        tf.loop.run(id, shuffled(), 12, 4, tmp_path)
