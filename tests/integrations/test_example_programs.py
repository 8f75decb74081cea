"""Each program in examples/ runs briefly and quietly: on real photos, or else on made-up ones."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from loopback import ray_environment
from PIL import Image
from stores import s3_bucket, s3_server  # noqa: F401

import feedline as tf
import fetch_models

EXAMPLES = Path(__file__).parents[2] / "examples"
FLOWERS = ("daisy", "dandelion", "roses", "sunflowers", "tulips")


def run(name, *arguments, **environment):
    command = [sys.executable, EXAMPLES / name, *map(str, arguments)]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=300, env=os.environ | environment
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def require_model(name):
    try:
        fetch_models.fetch(name, offline=True)
    except OSError:
        pytest.skip(f"{name} is missing: scripts/fetch_models.py downloads it")


def accuracy(output):
    return float(re.search(r"Test accuracy: ([\d.]+)%", output)[1])


@pytest.fixture(scope="module")
def photos(request, tmp_path_factory):
    try:
        return request.getfixturevalue("shared_data")
    except pytest.skip.Exception:
        root, random = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    folders = ["horse2zebra/trainA", "horse2zebra/trainB", *(f"flowers/{x}" for x in FLOWERS)]
    for folder in folders:
        (root / folder).mkdir(parents=True)
        for number in range(80):
            pixels = random.integers(256, size=(40, 40, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(root / folder / f"{number}.jpg")
    return root


@pytest.fixture
def fashion_mnist():
    if not Path("/usr/share/datasets/fashion-mnist").is_dir():
        pytest.skip("it needs the package dataset-fashion-mnist")


@pytest.mark.parametrize("devices", ["one", "jax", "ddp"])
def test_mnist(fashion_mnist, devices):
    assert accuracy(run("mnist.py", "--on", devices, "--steps", 25, "--test-images", 201)) > 35


def test_cyclegan(photos, tmp_path):
    picture = tmp_path / "out.png"
    run("cyclegan.py", "--data-dir", photos, "--steps", 3, "--size", 32, "--picture", picture)
    assert Image.open(picture).size == (4 * 32, 4 * 32)


def test_dcgan(fashion_mnist, tmp_path):
    output = run("dcgan.py", "--epochs", 12, "--images", 130, "--picture", tmp_path / "out.png")
    assert len(re.findall(r"Epoch \d+: generator loss \d", output)) == 12
    assert Image.open(tmp_path / "out.png").size == (8 * 28, 8 * 28)


def test_retrain_ends_properly(photos, capfd, tmp_path):
    require_model("timm/resnet18.a1_in1k")
    import torch

    torch.set_num_threads(1)
    spec = importlib.util.spec_from_file_location("retrain", EXAMPLES / "retrain.py")
    spec.loader.exec_module(retrain := importlib.util.module_from_spec(spec))
    capfd.readouterr()

    # 320 photos to train on. Each run resumes the one before, which keeps the test short.
    small = ["--data-dir", str(photos / "flowers"), "--size", "8", "--batch-size", "1"]
    for repeat, most in (("--repeat", 1000), ("--no-repeat", 320)):
        for limit in (4, 8, 100, 500, 1000):
            loop = ["--max-steps", str(limit), "--steps-per-loop", "8", repeat]
            retrain.main([*small, *loop, "--checkpoint-dir", str(tmp_path / repeat)])
            output, errors = capfd.readouterr()
            reason = "max_steps" if limit <= most else "end_of_data"
            assert output.splitlines()[0] == f"Ended after {min(limit, most)} steps: {reason}"
            assert errors == ""


def test_mrpc(request, s3_bucket):  # noqa: F811
    require_model("distilbert/distilbert-base-uncased")
    for name in ("train.tsv", "dev.tsv"):
        try:
            table = (request.getfixturevalue("shared_data") / "mrpc" / "glue" / name).read_bytes()
        except pytest.skip.Exception:
            rows = (f"{i % 2}\t{i}\t{i}\tIt is {i}.\tSo it is.\n" for i in range(20))
            table = "".join(["Quality\t#1 ID\t#2 ID\t#1 String\t#2 String\n", *rows]).encode()
        with tf.io.gfile.GFile(f"{s3_bucket}/{name}", "wb") as file:
            file.write(table)
    small = ["--steps", 2, "--batch-size", 4, "--validation-pairs", 10, "--workers", 1]
    with ray_environment() as (settings, _):
        output = run("mrpc.py", s3_bucket, *small, **settings)
    assert re.fullmatch(r"Trained for 2 steps.*\nValidation accuracy: .*% of 10 pairs\n", output)
    assert sum(1 for _ in tf.data.TFRecordDataset(f"{s3_bucket}/dev.tfrecord")) in (408, 20)
