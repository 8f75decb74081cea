"""Runs the `feedline` command in this process, and makes files for it to read."""

import contextlib
import io
import json
import tarfile

import numpy as np

import feedline as tf
import prepared
from feedline._cli.main import main

ODD_NAME = 'it\'s "a" [b]*?\\\n\x1b[31m'


def run(*arguments):
    """The exit status, standard output and standard error."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(each) for each in arguments])
    return status, out.getvalue(), err.getvalue()


def _refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


def run_json(*arguments):
    """The exit status and the document."""
    status, out, _ = run(*arguments, "--json")
    return status, json.loads(out, parse_constant=_refuse)


def png(height=6, width=8, value=0):
    return tf.io.encode_png(np.full((height, width, 3), value, np.uint8)).numpy()


def jpeg():
    pixels = np.random.default_rng(0).integers(256, size=(24, 32, 3), dtype=np.uint8)
    return tf.io.encode_jpeg(pixels).numpy()


def records(path, items, compression=None):
    """A dict is written as an Example."""
    with tf.io.TFRecordWriter(path, compression) as writer:
        for item in items:
            writer.write(prepared.example(item) if isinstance(item, dict) else item)
    return path


def tar(path, members):
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path


def files(folder, contents):
    for name, data in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0xFF
    path.write_bytes(data)
