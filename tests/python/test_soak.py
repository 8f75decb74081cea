"""A moment of `make soak`, and its test of memory."""

import random
import subprocess
import sys
from pathlib import Path

from soak import memory


def test_some_rounds_pass():
    command = [sys.executable, "-m", "soak", "--seed", "1", "--rounds", "40"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "40 rounds" in done.stdout


def test_a_slow_leak_is_told_from_warming_up_and_from_peaks():
    noise = random.Random(0)
    sizes = [min(60 + i / 10, 200) + noise.choice([0, 1, 2, 3, 90]) for i in range(10_000)]
    flat = [size * memory.MIB for size in sizes]
    assert memory.verdict(flat)[0]
    assert not memory.verdict([size + 4096 * i for i, size in enumerate(flat)])[0]
