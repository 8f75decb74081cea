import contextlib
import os
import signal
import struct
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import feedline as tf

PREAMBLE = """\
import json, os, sys, threading, time
import numpy as np
import feedline as tf
Dataset = tf.data.Dataset
INT = tf.TensorSpec([], tf.int64)
"""


@pytest.fixture(autouse=True)
def _no_global_seed():
    yield
    tf.random.set_seed(None)


@pytest.fixture(autouse=True, scope="session")
def _private_cache_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True, scope="session")
def _working_ctrl_c():
    """A shell's background job ignores SIGINT, and so would every process that it starts."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.fixture
def launch():
    """Like `Popen`, but the process is killed after the test, so a failure does not wait for it."""
    with contextlib.ExitStack() as stack:

        def start(command, **options):
            process = stack.enter_context(subprocess.Popen(command, **options))
            stack.callback(process.kill)
            return process

        yield start


class Scripts:
    """Runs Python code in a new process, after `preamble`."""

    preamble = PREAMBLE

    def __init__(self, folder):
        self._folder = folder
        self._count = 0

    def command(self, code):
        self._count += 1
        path = self._folder / f"script_{self._count}.py"
        path.write_text(self.preamble + textwrap.dedent(code))
        return [sys.executable, str(path)]

    def quiet(self, code, stdin="", timeout=60, **environment):
        """The standard output of a script that must succeed, with nothing on standard error."""
        done = subprocess.run(
            self.command(code),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=timeout,
            env=os.environ | environment,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout


@pytest.fixture
def scripts(tmp_path):
    return Scripts(tmp_path)


def _masked_crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x82F63B78 * (crc & 1))
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


@pytest.fixture
def write_records():
    """Writes a TFRecord file, independently of the engine."""

    def write(path, records):
        pieces = [piece for record in records for piece in (struct.pack("<Q", len(record)), record)]
        path.write_bytes(b"".join(piece + _masked_crc32c(piece) for piece in pieces))
        return path

    return write


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real files that others wrote, which is not part of the project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("FEEDLINE_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip(f"no test data in {folder}: set FEEDLINE_TEST_DATA")
    return folder
