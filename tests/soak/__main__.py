"""Plays rounds until the time is up, or one fails."""

import argparse
import itertools
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from soak import memory
from soak.subject import SoakError, Subject


def parse_arguments():
    parser = argparse.ArgumentParser(prog="soak", description=__doc__)
    add = parser.add_argument
    add("--seconds", type=float, default=60)
    add("--rounds", type=int, help="play this many, however long they take")
    add("--first", type=int, default=0, help="the number of the first round")
    add("--seed", type=int, default=random.randrange(10**9))
    add("--threads", type=int, default=4, help="the size of the pool")
    add("--cores", type=float, help="sleep between rounds to use only this much, such as 0.5")
    add("--leak", type=int, default=0, help="lose this many bytes each round, to test the check")
    return parser.parse_args()


def soak(subject, arguments):
    played, resident = Counter(), []
    subject.wait_until_ready()
    start, minutes = time.monotonic(), 0
    for number in itertools.islice(itertools.count(arguments.first), arguments.rounds):
        began, used = time.monotonic(), subject.cpu_seconds()
        try:
            subject.play(number)
        except SoakError as error:
            again = f"--seed {arguments.seed} --threads {arguments.threads} --first {number}"
            raise SoakError(f"{error}\nTo play it again: SOAK_ARGS='{again} --rounds 1'") from None
        played[subject.doing.split()[0]] += 1
        resident.append(subject.resident_bytes())
        if arguments.cores:
            due = began + (subject.cpu_seconds() - used) / arguments.cores
            time.sleep(max(0, due - time.monotonic()))
        elapsed = time.monotonic() - start
        if elapsed // 60 > minutes:
            minutes = int(elapsed // 60)
            print(f"{minutes} min: {len(resident)} rounds, {resident[-1] / memory.MIB:.1f} MiB")
        if arguments.rounds is None and elapsed >= arguments.seconds:
            break
    subject.finish()
    print(f"{len(resident)} rounds in {time.monotonic() - start:.0f} s:", end=" ")
    print(", ".join(f"{name} {count}" for name, count in played.most_common()))
    return resident


def main():
    arguments = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    print(f"soak: seed {arguments.seed}")
    with tempfile.TemporaryDirectory(prefix="feedline-soak-") as folder:
        subject = Subject(arguments.seed, Path(folder), arguments.threads, arguments.leak)
        try:
            resident = soak(subject, arguments)
        except SoakError as error:
            sys.exit(f"soak failed in {subject.doing}: {error}")
        finally:
            subject.kill()
    is_flat, reason = memory.verdict(resident)
    if not is_flat:
        sys.exit(f"soak failed: {reason}")
    print(f"soak passed: {reason}")


main()
