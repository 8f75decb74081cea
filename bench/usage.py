"""The CPU time and memory of this process together with its descendants, from Linux's /proc."""

import os
import resource
import time
from pathlib import Path


def _read(pid: int, name: str) -> str:
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:  # It has ended.
        return ""


def _descendants() -> dict[int, list[str]]:
    """For each, the fields of its `stat` file that follow its name."""
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    stats = {pid: _read(pid, "stat").rpartition(")")[2].split() for pid in pids}
    family = [os.getpid()]
    for parent in family:
        family.extend(pid for pid, fields in stats.items() if fields and int(fields[1]) == parent)
    return {pid: stats[pid] for pid in family[1:]}


def cpu_seconds() -> float:
    ticks = sum(int(field) for fields in _descendants().values() for field in fields[11:15])
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + ended.ru_utime + ended.ru_stime + ticks / os.sysconf("SC_CLK_TCK")


def peak_megabytes() -> float:
    """The sum of the peak resident sizes of those alive. A shared page counts once for each."""
    lines = [
        line for pid in (os.getpid(), *_descendants()) for line in _read(pid, "status").splitlines()
    ]
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM:")) / 1024
