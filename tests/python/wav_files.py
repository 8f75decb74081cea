"""Builds WAV files, chunk by chunk."""

import struct

CLASSIC_GUID = bytes.fromhex("000000001000800000aa00389b71")


def chunk(name, body, size=None):
    return (
        name + struct.pack("<I", len(body) if size is None else size) + body + bytes(len(body) % 2)
    )


def format_chunk(channels=1, bits=16, encoding=1, rate=8000, extensible=False):
    frame = channels * bits // 8
    tag = 0xFFFE if extensible else encoding
    body = struct.pack("<HHIIHH", tag, channels, rate, rate * frame, frame, bits)
    if extensible:
        body += struct.pack("<HHIH", 22, bits, 0, encoding) + CLASSIC_GUID
    return chunk(b"fmt ", body)


def riff(*chunks):
    return chunk(b"RIFF", b"WAVE" + b"".join(chunks))
