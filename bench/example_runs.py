"""The programs in examples/, with their default models and fewer steps."""

import os
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("FEEDLINE_TEST_DATA") or ROOT / "../shared/data")


def _program(name: str, *arguments: object) -> Any:
    def command(tf: Any, tuned: bool) -> list[str]:
        words = [str(word).format(picture=f"{tempfile.mkdtemp()}/out.png") for word in arguments]
        return [str(ROOT / "examples" / f"{name}.py"), *words]

    return command


mnist_one = _program("mnist", "--on", "one", "--steps", 200, "--test-images", 64)
mnist_jax = _program("mnist", "--on", "jax", "--steps", 200, "--test-images", 64)
mnist_ddp = _program("mnist", "--on", "ddp", "--steps", 200, "--test-images", 64)
cyclegan = _program("cyclegan", "--data-dir", DATA, "--steps", 200, "--picture", "{picture}")
dcgan = _program("dcgan", "--epochs", 4, "--images", 4096, "--picture", "{picture}")
retrain = _program("retrain", "--data-dir", DATA / "flowers", "--max-steps", 30)
