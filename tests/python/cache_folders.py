"""What the tests of file caches share."""

import contextlib
import fcntl
import time


def numbers(dataset):
    return [int(x) for x in dataset.as_numpy_iterator()]


def wait_until_unused(folder):
    """A worker may hold a run, and so its cache, for an instant after the run is closed."""
    deadline = time.monotonic() + 30
    for path in folder.rglob("feedline.lock"):
        with contextlib.suppress(FileNotFoundError), open(path) as lock:
            while True:
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                assert time.monotonic() < deadline, f"{path} is still held"
                time.sleep(0.001)


def entries(folder):
    return sorted(path for path in folder.iterdir() if path.is_dir())
