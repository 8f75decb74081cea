"""What all of the `feedline` command shares: arguments, errors, pipes, signals and terminals."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import feedline as tf
from commands import ODD_NAME, files, flip, records, run, run_json

COMMAND = [sys.executable, "-m", "feedline"]


@pytest.mark.parametrize("command", [[], ["inspect"], ["verify"], ["profile"]])
def test_help_and_version(command):
    status, out, err = run(*command, "--help")
    assert (status, out.startswith(" ".join(["usage: feedline", *command])), err) == (0, True, "")
    assert run_json(*command, "--help") == (0, {"help": out})
    assert run(*command, "--version") == (0, f"feedline {tf.__version__}\n", "")
    assert json.loads(run("--json", *command, "--version")[1]) == {"version": tf.__version__}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "COMMAND"),
        (["look"], "invalid choice"),
        (["inspect"], "PATH"),
        (["inspect", ".", "-n", "many"], "whole number"),
        (["inspect", ".", "--sheet", "a.jpg"], "must end in .png"),
        (["inspect", "a.csv", "--set", "colour=red"], "no reader has an argument 'colour'"),
        (["inspect", "a.csv", "--set", "defaults=None"], "must be a dict"),
        (["inspect", "a.csv", "--set", "columns=3"], "cannot take"),
        (["inspect", "empty"], "no files"),
        (["verify", "a.csv", ODD_NAME], "no file or folder matches"),
        (["verify", "nowhere://me:secret@host/a"], "***@host"),
        (["profile", "a.csv"], "FILE.py:FUNCTION"),
        (["profile", "b.py:f"], "no file 'b.py'"),
        (["profile", "a.csv:f", "--seconds", "nan"], "a number"),
        (["profile", "a.csv:f", "-o", "nowhere/a.html"], "cannot be written"),
        (["profile", "a.csv:f", "-o", "nowhere/"], "cannot be written"),
    ],
)
def test_an_error_is_one_line(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(files(tmp_path, {"a.csv": b"a,b\n1,2\n"}))
    (tmp_path / "empty").mkdir()
    status, out, err = run(*arguments)
    assert (status, out, cause in err, err[:-1].isprintable()) == (2, "", True, True), err
    assert "secret" not in err
    status, document = run_json(*arguments)
    assert (status, cause in document["error"]) == (2, True)


@pytest.mark.parametrize("stream", [1, 2])
@pytest.mark.parametrize("arguments", [["verify", "a"], ["profile", "a.py:f"]])
def test_a_closed_stream_changes_no_result(tmp_path, stream, arguments):
    records(tmp_path / "a", [b"a"])
    code = b"import feedline\ndef f():\n  print('hello')\n  return feedline.data.Dataset.range(2)"
    command = ["sh", "-c", f'"$@" {stream}>&-', "sh", *COMMAND, *arguments, "--json"]
    ran = subprocess.run(command, capture_output=True, cwd=files(tmp_path, {"a.py": code}))
    assert ran.returncode == 0, ran.stderr
    assert stream == 1 or json.loads(ran.stdout)["seconds"] >= 0


@pytest.fixture
def noisy(tmp_path):
    """A file whose problems are more than a pipe holds."""
    return files(tmp_path, {"a.jsonl": b'{"a": 1}\n{\n' * 5000}) / "a.jsonl"


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGPIPE, 141), (signal.SIGINT, -2)])
def test_a_closed_pipe_and_an_interrupt_end_it_quietly(launch, noisy, ending, status):
    pipe = subprocess.PIPE
    process = launch([*COMMAND, "verify", noisy], stdout=pipe, stderr=pipe)
    assert b"line 2" in process.stdout.readline()
    if ending == signal.SIGPIPE:
        process.stdout.close()
    else:
        process.send_signal(ending)
    assert (process.communicate(timeout=60)[1], process.returncode) == (b"", status)


def test_the_bar_is_drawn_on_a_terminal_and_wiped(tmp_path):
    ours, theirs = pty.openpty()
    command = [*COMMAND, "--json", "verify", records(tmp_path / "a", [b"one"])]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, timeout=60)
    drawn = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert json.loads(done.stdout)["ok"]
    assert (drawn.startswith(b"\rChecking ["), drawn.endswith(b"\r\x1b[K")) == (True, True)


def test_the_examples_in_the_manual_are_true(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text()
    first, second = re.findall(r"```console\n\$ feedline (.*?)\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    path = records(Path("reviews.tfrecord"), [{"stars": [5], "words": [7, 8, 9]}, {"words": [4]}])
    assert run(*first[0].split())[1] == first[1] + "\n"
    flip(path, -1)
    assert run(*second[0].split())[1] == second[1]

    (third,) = re.findall(r"```sh\nfeedline (.*?)\n```", page)
    code = "import feedline\nmake_dataset = lambda: feedline.data.Dataset.range(2)"
    Path("train.py").write_text(code)
    subprocess.run([*COMMAND, *third.split()], check=True, capture_output=True, timeout=60)
    assert "Feedline report" in Path("report.html").read_text()
