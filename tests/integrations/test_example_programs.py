"""Each program in examples/ runs briefly and quietly: on real photos, or else on made-up ones."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

EXAMPLES = Path(__file__).parents[2] / "examples"
FLOWERS = ("daisy", "dandelion", "roses", "sunflowers", "tulips")


def run(name, *arguments):
    command = [sys.executable, EXAMPLES / name, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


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
    hub = pytest.importorskip("huggingface_hub")
    try:
        for name in ("config.json", "model.safetensors"):
            hub.hf_hub_download("timm/resnet18.a1_in1k", name)
    except OSError as error:
        pytest.skip(f"the pretrained network cannot be had: {error}")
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
