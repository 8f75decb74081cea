"""The long-lived process. For each round's number on its input, it plays that round."""

import faulthandler
import gc
import os
import shutil
import signal
import sys
import warnings
from pathlib import Path
from random import Random

import feedline as tf
from soak.data import tokens_of, write_files
from soak.faults import FAULTS, FIRST, SECOND
from soak.scenarios import SCENARIOS
from soak.sources import Folders, parse
from soak.trial import Trial, outcomes, require_equal


def _number(row):
    number, tokens = row
    assert tokens.tolist() == tokens_of(number).tolist(), row
    return number


def known_fault(random, folders):
    fault = random.choice(FAULTS)
    print("known_fault", fault.__name__)
    rows, expected = fault(random, folders)
    require_equal(outcomes(rows.as_numpy_iterator(), _number), expected)


def changing_file(random, folders):
    """A file goes, or is cut, while it is read. Unless it was read in time, that is an error."""
    kind, vanishes = random.choice(["plain", "gzip"]), random.random() < 0.5
    print("changing_file", kind, "vanishes" if vanishes else "is cut")
    path = shutil.copy(folders.data / f"{kind}-0", folders.scratch)
    rows = tf.data.TFRecordDataset([path, str(folders.data / "plain-1")]).map(parse)
    reading = outcomes(rows.as_numpy_iterator(), _number, tf.errors.OpError)
    received = [next(reading) for _ in range(random.randint(1, 20))]
    if vanishes:
        os.remove(path)
    else:
        os.truncate(path, random.randrange(os.path.getsize(path)))
    received.extend(reading)
    require_equal(received[-len(SECOND) :], SECOND)
    *early, last = received[: -len(SECOND)]
    require_equal(early, FIRST[: len(early)])
    assert isinstance(last, type) or [*early, last] == FIRST, "the file ended early with no error"


def mixed_pipeline(random, folders):
    (scenario,) = random.choices(list(SCENARIOS), list(SCENARIOS.values()))
    trial = Trial(random, folders)
    print(scenario.__name__, trial.pipeline)
    trial.run_uninterrupted()
    scenario(trial)


def fill_buffer_pool():
    """It keeps up to 256 MiB of idle blocks. Left to fill by itself, it would look like a leak."""
    blocks = [tf.ones([1 << 20], tf.uint8) for _ in range(256)]
    blocks.clear()


def main(seed, folder, leak_bytes):
    faulthandler.enable()
    faulthandler.register(signal.SIGUSR1)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    warnings.filterwarnings("ignore", ".*multi-threaded, use of fork", DeprecationWarning)
    os.chdir(folder)  # Draws above a cache depend on the paths, so every run must have the same.
    folders = Folders(Path("data"), Path("scratch"))
    folders.data.mkdir()
    write_files(folders.data)
    fill_buffer_pool()
    gc.freeze()  # So that collecting is quick.
    leaked = []
    print("ready")
    for line in sys.stdin:
        random = Random(f"{seed} {int(line)}")
        folders.scratch.mkdir()
        (play,) = random.choices([mixed_pipeline, known_fault, changing_file], [18, 1, 1])
        play(random, folders)
        gc.collect()
        shutil.rmtree(folders.scratch)
        if leak_bytes:
            leaked.append(tf.ones([leak_bytes], tf.uint8))
        print("ready")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
