"""What a worker of `Processes` runs."""

import mmap
import os
import select
import socket
import sys
import threading

from feedline.executors import _channel
from feedline.executors._base import Reply
from feedline.executors._worker import Worker


def _exit_with_parent(channel: socket.socket, parent: int) -> None:
    """Even from inside the user's function. A fork of the parent may keep the channel open."""
    closing = select.poll()
    closing.register(channel, select.POLLRDHUP)
    while not closing.poll(500) and os.getppid() == parent:
        pass
    os._exit(0)


def main(channel_number: int, cargo_number: int, parent: int) -> None:
    channel = socket.socket(fileno=channel_number)
    channel.set_inheritable(False)
    threading.Thread(target=_exit_with_parent, args=(channel, parent), daemon=True).start()
    worker = Worker()
    with open(cargo_number, "rb") as file:
        cargo = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    kind, result = worker.load(_channel.unframed(memoryview(cargo)))
    del cargo
    try:
        while True:
            # It ends by being killed, so what the user's code has printed must be out by then.
            sys.stdout.flush()
            _channel.send(channel, kind, result if kind == Reply.ANSWERED else [result.encode()])
            kind, result = worker.serve(_channel.receive(channel)[1])
    except OSError:
        os._exit(0)
