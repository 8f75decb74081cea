"""The `feedline` command on URLs."""

import signal
import subprocess
import sys

from stores import faulty_server, s3_bucket, s3_server  # noqa: F401

import feedline as tf
import prepared
from commands import files, flip, png, records, run, run_json


def test_credentials_are_used_and_not_shown(faulty_server, tmp_path):  # noqa: F811
    flip(records(tmp_path / "a", [b"one", b"two"]), -1)
    faulty_server.objects = {f"/a{i}": (tmp_path / "a").read_bytes() for i in range(6)}
    host = faulty_server.url.removeprefix("http://")
    urls = [f"http://me:secret{i}@{host}/a{i}?key=it's-secret{i}" for i in range(6)]
    faulty_server.objects["/image"] = png()
    assert "secret" not in run("inspect", f"{faulty_server.url}/image?key=secret")[1]
    faulty_server.logins.clear()
    for command in (["inspect"], ["verify"], ["--json", "inspect"], ["--json", "verify"]):
        status, out, err = run(*command, *urls)
        assert (status, "secret" in out + err, f"***@{host}" in out) == (1, False, True), out
    assert [each["number"] for each in run_json("verify", *urls)[1]["problems"]] == [1] * 6
    assert None not in faulty_server.logins


def test_folders_of_a_store(s3_bucket, tmp_path):  # noqa: F811
    top = files(tmp_path / "top", {"pets/cat/a.png": png(), "pets/dog/b.png": png()[:-20]})
    splits = {"train": [[{"x": [1]}], [{"x": [2]}]]}
    prepared.prepare(top / "toy" / "1.0.0", {"x": prepared.tensor("int32")}, splits)
    for path in top.rglob("*"):
        if path.is_file():
            tf.io.gfile.copy(path, f"{s3_bucket}/{path.relative_to(top)}")
    found = run_json("inspect", s3_bucket)[1]["datasets"]
    assert [(each["format"], each["count"]) for each in found] == [("tfds", 2), ("image_folder", 2)]
    document = run_json("verify", s3_bucket)[1]
    assert [each["file"] for each in document["problems"]] == [f"{s3_bucket}/pets/dog/b.png"]
    assert document["records"] == 4


def test_an_interrupt_does_not_wait_for_a_silent_store(launch, faulty_server):  # noqa: F811
    faulty_server.objects["/a"], faulty_server.lasting_fault = b"line\n" * 100_000, "stall"
    command = [sys.executable, "-m", "feedline", "verify", f"{faulty_server.url}/a"]
    process = launch(command, stderr=subprocess.PIPE)
    assert faulty_server.is_stalling.wait(60)
    process.send_signal(signal.SIGINT)
    assert (process.wait(60), process.stderr.read()) == (-signal.SIGINT, b"")
