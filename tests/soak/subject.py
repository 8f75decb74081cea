"""Watches the long-lived process from outside, where a crash or a hang cannot stop the watching."""

import contextlib
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

# Seconds. Both are generous, since the machine may be busy with other work.
HANG_LIMIT = 300
SETTLE_LIMIT = 60


class SoakError(Exception):
    pass


class Subject:
    def __init__(self, seed, folder, threads, leak_bytes):
        self.doing = "starting"
        self._threads = threads
        self._stderr = folder / "stderr"
        paths = map(os.path.abspath, [Path(__file__).parents[1], *sys.path])
        environment = {
            "PYTHONPATH": os.pathsep.join(paths),
            "XDG_CACHE_HOME": str(folder / "cache"),
            "FEEDLINE_THREADS": str(threads),
            "OPENBLAS_NUM_THREADS": "1",
        }
        with self._stderr.open("w") as stderr:
            self._process = psutil.Popen(
                [sys.executable, "-u", "-m", "soak.rounds", str(seed), folder, str(leak_bytes)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                bufsize=0,
                env=os.environ | environment,
                start_new_session=True,
            )

    def wait_until_ready(self):
        self._read_line()
        self._descriptors = self._process.num_fds()

    def play(self, number):
        self._process.stdin.write(b"%d\n" % number)
        self.doing = self._read_line()
        self._read_line()
        self._require_no_leftovers()
        self._require_silence()

    def resident_bytes(self):
        return self._process.memory_info().rss

    def cpu_seconds(self):
        return sum(self._process.cpu_times()[:4])

    def finish(self):
        self.doing = "exiting"
        self._process.stdin.close()
        self._wait_for_output()
        if status := self._process.wait():
            self._fail(f"it ended with status {status}")
        self._require_silence()

    def kill(self):
        self._signal_all(signal.SIGKILL)
        self._process.wait()

    def _signal_all(self, number):
        """Reaches the process and its forks. Workers end with their parent."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, number)

    def _wait_for_output(self):
        # In steps, so that time for which this job was suspended does not count.
        if not any(select.select([self._process.stdout], [], [], 1)[0] for _ in range(HANG_LIMIT)):
            self._signal_all(signal.SIGUSR1)  # faulthandler prints every thread's stack.
            time.sleep(2)
            self._fail(f"it hung for {HANG_LIMIT} s")

    def _read_line(self):
        self._wait_for_output()
        line = self._process.stdout.readline()
        if not line:
            self._fail(f"it ended with status {int(self._process.wait())}")
        return line.decode().strip()

    def _leftovers(self):
        counts = {
            "threads": self._process.num_threads() - 1 - self._threads,
            "descriptors": self._process.num_fds() - self._descriptors,
            "children": len(self._process.children()),
        }
        return {name: count for name, count in counts.items() if count > 0}

    def _require_no_leftovers(self):
        for _ in range(SETTLE_LIMIT * 100):
            if not (leftovers := self._leftovers()):
                return
            time.sleep(0.01)
        self._fail(f"it leaked {leftovers}")

    def _require_silence(self):
        if self._stderr.stat().st_size:
            self._fail("it wrote to standard error")

    def _fail(self, reason):
        raise SoakError(f"{reason}\n{self._stderr.read_text(errors='replace')}")
