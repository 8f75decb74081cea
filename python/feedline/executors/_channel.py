"""Messages over a stream between two processes of one machine."""

import array
import socket

import numpy as np

from feedline.executors._base import Buffers

_WORD = 8
_MOST_BUFFERS_AT_ONCE = 512


def framed(kind: int, buffers: Buffers) -> list[memoryview]:
    views = [memoryview(each).cast("B") for each in buffers]
    sizes = array.array("q", [kind, len(views), *map(len, views)])
    return [memoryview(sizes).cast("B"), *views]


def unframed(data: memoryview) -> Buffers:
    start = _WORD * (2 + data[_WORD : 2 * _WORD].cast("q")[0])
    buffers = []
    for size in data[2 * _WORD : start].cast("q"):
        buffers.append(data[start : start + size])
        start += size
    return buffers


def send(channel: socket.socket, kind: int, buffers: Buffers) -> None:
    pending = [view for view in framed(kind, buffers) if view]
    while pending:
        sent = channel.sendmsg(pending[:_MOST_BUFFERS_AT_ONCE], (), socket.MSG_NOSIGNAL)
        while pending and sent >= len(pending[0]):
            sent -= len(pending.pop(0))
        if sent:
            pending[0] = pending[0][sent:]


def _read(channel: socket.socket, size: int) -> memoryview:
    data = rest = np.empty(size, np.uint8).data
    while rest:
        if not (got := channel.recv_into(rest, 0, socket.MSG_WAITALL)):
            raise ConnectionResetError("the other end has closed")
        rest = rest[got:]
    return data


def receive(channel: socket.socket) -> tuple[int, Buffers]:
    kind, count = _read(channel, 2 * _WORD).cast("q")
    sizes = _read(channel, count * _WORD).cast("q") if count else ()
    return kind, [_read(channel, size) for size in sizes]
