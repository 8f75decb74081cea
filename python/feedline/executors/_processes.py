"""`executors.Processes`."""

import contextlib
import fcntl
import os
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
from typing import Any

from feedline.executors import _channel
from feedline.executors._base import Buffers, Executor, Reply, Workers, require

# It has the same path to import from, and never runs the user's script.
_PROGRAM = """\
import sys
sys.path[:] = sys.argv[4:]
from feedline.executors._process_main import main
main(*map(int, sys.argv[1:4]))
"""
# The workers are the parallelism. Libraries that each start a thread for every core would fight.
_ONE_THREAD = dict.fromkeys(("FEEDLINE_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
_SOCKET_BUFFER_BYTES = 4 << 20


def _above_standard_streams(descriptor: int) -> int:
    """A child gets its own of those, in place of any file that has taken such a number."""
    try:
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 3)
    finally:
        os.close(descriptor)


class _Process:
    def __init__(self, cargo: int, timeout: float) -> None:
        self.channel, theirs = (
            socket.socket(fileno=_above_standard_streams(end.detach()))
            for end in socket.socketpair()
        )
        with theirs:
            for end in (self.channel, theirs):
                end.setblocking(True)
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER_BYTES)
            # The system's own limit, since Python's would turn one long read into many short ones.
            for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
                limit = struct.pack("ll", int(timeout) + 1, 0)
                self.channel.setsockopt(socket.SOL_SOCKET, option, limit)
            arguments = map(str, (theirs.fileno(), cargo, os.getpid(), *sys.path))
            self._process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, *arguments],
                stdin=subprocess.DEVNULL,
                pass_fds=(theirs.fileno(), cargo),
                env=_ONE_THREAD | dict(os.environ),
                start_new_session=True,  # Ctrl-C is for the program, which then ends its workers.
            )
        self.sending, self.receiving = threading.Lock(), threading.Lock()

    def kill(self) -> None:
        if self._process.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def end(self) -> None:
        self.kill()
        self._process.wait()
        with contextlib.suppress(OSError):
            self.channel.shutdown(socket.SHUT_RDWR)
        with self.sending, self.receiving:
            self.channel.close()

    def fate(self) -> str:
        try:
            status = self._process.wait(1)
        except subprocess.TimeoutExpired:
            return "stopped answering"
        if status >= 0:
            return f"exited with status {status}"
        return f"was ended by a signal ({signal.strsignal(-status)})"


class _LocalWorkers:
    def __init__(self, cargo: Buffers, timeout: float) -> None:
        # A file with no name, which goes with its last user however that ends.
        self._cargo = open(_above_standard_streams(os.memfd_create("feedline")), "wb")  # noqa: SIM115
        self._cargo.writelines(_channel.framed(0, cargo))
        self._cargo.flush()
        self._timeout = timeout
        self._processes: dict[int, _Process] = {}
        self._changing = threading.Lock()

    def start(self, worker: int) -> None:
        with self._changing:
            if worker in self._processes:
                self._processes[worker].end()
            if not self._cargo.closed:
                self._processes[worker] = _Process(self._cargo.fileno(), self._timeout)

    def send(self, worker: int, request: Buffers) -> None:
        process = self._processes[worker]
        try:
            with process.sending:
                _channel.send(process.channel, 0, request)
        except OSError:
            process.kill()  # `receive` reports it.

    def receive(self, worker: int, seconds: float) -> tuple[Reply, Any]:
        process = self._processes[worker]
        try:
            with process.receiving:
                readable = select.poll()
                readable.register(process.channel, select.POLLIN)
                if not readable.poll(seconds * 1000):
                    return Reply.NOT_YET, ""
                kind, buffers = _channel.receive(process.channel)
        except (OSError, ValueError):
            return Reply.LOST, process.fate()
        return Reply(kind), buffers if kind == Reply.ANSWERED else bytes(buffers[0]).decode()

    def kill(self, worker: int) -> None:
        with self._changing:
            self._processes[worker].kill()

    def stop(self) -> None:
        with self._changing:
            self._cargo.close()
            for process in self._processes.values():
                process.kill()
            for process in self._processes.values():
                process.end()


class Processes(Executor):
    """Computes in `workers` new processes of this machine, for Python code that holds the GIL.

    A worker that gives no answer in `timeout` seconds is replaced.
    """

    _seconds_worth_sending = 0.01

    def __init__(self, workers: Any, *, timeout: float = 300) -> None:
        super().__init__(workers, timeout)
        require("cloudpickle", "processes")

    def _open(self, cargo: Buffers, *, is_first: bool) -> Workers:
        return _LocalWorkers(cargo, self._timeout)
