"""`feedline profile`."""

import json
import subprocess
import sys

import pytest

from commands import files, run, run_json

PIPELINES = """\
import os, signal, sys, threading, time
import feedline as tf
import neighbour

print("importing")
assert __name__ != "__main__" and len(sys.argv) == 1

def slow_lookup(x):
    time.sleep(0.005)
    return x

def slow():
    os.write(1, b"from below Python\\n")
    os.chdir("/")
    return tf.data.Dataset.counter().map(lambda x: tf.numpy_function(slow_lookup, [x], tf.int64))

def short():
    return tf.data.Dataset.range(neighbour.LENGTH)

def endless():
    return tf.data.Dataset.counter()

def barren():
    return endless().filter(lambda x: x < 0)

def empty():
    return tf.data.Dataset.range(0)

def failing():
    return tf.data.Dataset.from_tensor_slices(["1", "x"]).map(tf.strings.to_number)

def raising():
    raise KeyError("oops")

def exiting():
    sys.exit(0)

def exiting_later():
    def rows():
        yield 1
        sys.exit(0)
    return tf.data.Dataset.from_generator(rows, output_signature=tf.TensorSpec([], tf.int32))

def interrupted():
    def rows():
        yield 1
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(600)
    return tf.data.Dataset.from_generator(rows, output_signature=tf.TensorSpec([], tf.int32))

def listing():
    return [1]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    contents = {"code/pipelines.py": PIPELINES.encode(), "code/neighbour.py": b"LENGTH = 7"}
    monkeypatch.chdir(files(tmp_path, contents))
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "argv", [*sys.argv])
    yield tmp_path
    for name in ("pipelines", "neighbour"):
        sys.modules.pop(name, None)


def test_json_has_the_bottleneck_and_none_of_the_users_prints(folder):
    command = [sys.executable, "-m", "feedline", "profile", "code/pipelines.py:slow", "--json"]
    done = subprocess.run([*command, "--steps", "20"], capture_output=True, text=True, timeout=60)
    result = json.loads(done.stdout)
    assert (done.returncode, result["steps"], result["ending"]) == (0, 20, "steps")
    assert result["bottleneck"]["stage"].startswith("map#1")
    assert sorted(done.stderr.splitlines()) == ["from below Python", "importing"]
    assert "slow_lookup" in (folder / "feedline-report.html").read_text()


def test_a_dataset_that_ends(folder):
    status, out, err = run("profile", "code/pipelines.py:short", "-o", "short.html")
    assert (status, err, (folder / "short.html").exists()) == (0, "", True)
    assert ("7 steps" in out, "the whole dataset" in out, "Bottleneck" in out) == (True, True, True)


def test_the_time_limit_also_cuts_a_step_short():
    limits = ["--seconds", "0.3", "--step-time", "3600"]
    status, out, _ = run("profile", "code/pipelines.py:endless", *limits)
    assert (status, "1 step in" in out) == (0, True)


@pytest.mark.parametrize(
    ("name", "status", "cause", "has_traceback"),
    [
        ("barren", 1, "no element came in time", False),
        ("empty", 1, "the dataset is empty", False),
        ("failing", 1, "to_number", False),
        ("raising", 2, "raising() raised KeyError: 'oops'", True),
        ("exiting", 2, "SystemExit", True),
        ("exiting_later", 1, "SystemExit", True),
        ("listing", 2, "returned a list", False),
        ("absent", 2, "it has slow_lookup, slow, short", False),
    ],
)
def test_failures(folder, name, status, cause, has_traceback):
    seconds = "0.05" if name == "barren" else "60"
    found, _, err = run("profile", f"code/pipelines.py:{name}", "--seconds", seconds)
    assert (found, cause in err.splitlines()[-1]) == (status, True), err
    assert ("Traceback" in err, "_cli" in err) == (has_traceback, False)
    assert (folder / "feedline-report.html").exists() == (status == 1)


def test_ctrl_c_still_gives_the_report(folder):
    command = [sys.executable, "-m", "feedline", "profile", "code/pipelines.py:interrupted"]
    done = subprocess.run([*command, "--json"], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (130, "importing\n")
    assert json.loads(done.stdout)["ending"] == "interrupt"
    assert "from_generator" in (folder / "feedline-report.html").read_text()


def test_the_report_does_not_replace_the_source():
    status, document = run_json("profile", "code/pipelines.py:short", "-o", "code/pipelines.py")
    assert (status, "would replace" in document["error"]) == (2, True)
