"""Seeded damage for the files that Python reads, which libFuzzer does not reach."""

import copy
import json
import os
import time
from random import Random

_ODD_VALUES = [
    *(None, True, -1, 0, 2, 2**31, 2**63, -(2**64), 0.5, float("inf"), float("nan")),
    *("", "x", "-2", "7", "9" * 18, "9" * 30, "a/..", "\0", "\ud800", "x" * 300, "string"),
    *([], [None], [[]], ["x", 1], {}, {"x": 1}),
]


def generators(count):
    """One for each attempt: `count` of them, and more until $FEEDLINE_FUZZ_SECONDS of CPU time."""
    seed, end = 0, time.process_time() + float(os.environ.get("FEEDLINE_FUZZ_SECONDS", "0"))
    while seed < count or time.process_time() < end:
        yield Random(seed)
        seed += 1


def of_bytes(random, data):
    data = bytearray(data)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(data) + 1)
        length = random.choice([1, 1, 1, 1, 2, 4, 8])
        piece = random.choice([random.randbytes(length), b"\xff" * length, bytes(length)])
        data[at : at + random.choice([length] * 8 + [0, len(data)])] = piece
    return bytes(data)


def _places(node):
    if isinstance(node, (dict, list)):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from _places(node[key])


def of_json(random, text):
    """Mostly still JSON, with values removed, replaced or copied from elsewhere in it."""
    if random.random() < 0.1:
        return random.choice([of_bytes(random, text)] * 9 + [b"[" * 100_000])
    top = [json.loads(text)]
    for _ in range(random.randint(1, 3)):
        (node, key), (other, other_key) = random.choices(list(_places(top)), k=2)
        if random.random() < 0.2 and node is not top:
            del node[key]
        else:
            value = other[other_key] if random.random() < 0.3 else random.choice(_ODD_VALUES)
            node[key] = copy.deepcopy(value)
    return json.dumps(top[0]).encode()


def replace(path, data):
    """With a new file, since ext4 waits for the disk when one is truncated and written again."""
    path.unlink(missing_ok=True)
    path.write_bytes(data)
